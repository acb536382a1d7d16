"""The `pipeline` command. Each command parses its arguments, makes one call and prints the result."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Annotated

import typer

from pipeline.cli.ablate import ablate
from pipeline.cli.cache import cache_commands
from pipeline.cli.check import check
from pipeline.cli.convert import convert
from pipeline.cli.demo import demo
from pipeline.cli.export import export
from pipeline.cli.extract import extract
from pipeline.cli.fetch import fetch
from pipeline.cli.finetune import finetune_commands
from pipeline.cli.import_vectors import import_vectors
from pipeline.cli.predict import predict
from pipeline.cli.report import report
from pipeline.cli.run import run
from pipeline.cli.score import score
from pipeline.cli.train import train
from pipeline.render.terminal import messages
from storage.errors import PipelineError, refuse_secrets
from storage.plugins import place_in_plugin

COMMANDS: dict[str, Callable[..., None] | typer.Typer] = {
    "demo": demo,
    "fetch": fetch,
    "check": check,
    "convert": convert,
    "extract": extract,
    "import": import_vectors,
    "export": export,
    "train": train,
    "predict": predict,
    "score": score,
    "report": report,
    "ablate": ablate,
    "run": run,
    "finetune": finetune_commands,
    "cache": cache_commands,
}
"""Every command, in the order of `--help`. A `Typer` is a group of commands."""

_QUIET_LIBRARIES = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
}


def main() -> None:
    # --debug is taken here so that it may stand anywhere on the line, also after the command.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    debug = "--debug" in sys.argv[1:]
    try:
        for argument in arguments:
            refuse_secrets(argument)  # The parser's own errors quote arguments, and so do tracebacks.
    except PipelineError as error:
        messages.error(str(error))
        sys.exit(1)

    if not debug:
        for name, value in _QUIET_LIBRARIES.items():
            os.environ.setdefault(name, value)
        warnings.showwarning = messages.show_warning
    if "--help" not in arguments:  # Help loads none of the packages that do the work.
        from features.hardware import tune_memory

        tune_memory()
    atexit.register(_skip_last_collection)
    try:
        with _sigterm_as_interrupt():
            build_app()(arguments, prog_name="pipeline")
    except Exception as error:
        if debug:
            raise
        messages.error(_explain(error))
        sys.exit(1)


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_main_options)
    for name, command in COMMANDS.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(metadata.version("anaphora-pipeline"))
        raise typer.Exit


def _main_options(
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks and library logs.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Anaphora resolution for instructional videos and dialogues. Start with `pipeline demo`."""


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Slurm sends SIGTERM first, perhaps more than once. It cleans up as Ctrl-C does, with a status of its own."""
    terminated = False

    def terminate(number: int, frame: object) -> None:
        nonlocal terminated
        if not terminated:
            terminated = True
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        if terminated:
            sys.exit(128 + signal.SIGTERM)


def _skip_last_collection() -> None:
    """Collecting the objects of torch and transformers at exit takes over a second.

    Triton then reports its uncollected objects as leaks, from C. This runs after all that we print, so standard error
    can be closed to it.
    """
    gc.freeze()
    sys.stderr.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _explain(error: Exception) -> str:
    if isinstance(error, PipelineError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the free space, then run again."
    if users_line := place_in_plugin(error):
        return f"Your code failed at {users_line}. {type(error).__name__}: {error}"
    return f"unexpected {type(error).__name__}: {error}. Run again with --debug for the traceback."
