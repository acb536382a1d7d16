"""The `pipeline` command. Each public module here holds a command of its own name, or a `group` of them."""

import atexit
import gc
import os
import pkgutil
import signal
import sys
import warnings
from importlib import import_module, metadata
from typing import Annotated

import typer

from pipeline.render.terminal import messages
from storage.errors import PipelineError, refuse_secrets

_QUIET_LIBRARIES = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
}


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(metadata.version("anaphora-pipeline"))
        raise typer.Exit


def _main_options(
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks and library logs.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Anaphora resolution for instructional videos and dialogues. Start with `pipeline demo`."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_main_options)
    for name in (module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")):
        if hasattr(module := import_module(f"{__name__}.{name}"), "group"):
            app.add_typer(module.group, name=name)
        else:
            app.command(name.partition("_")[0])(getattr(module, name))  # `import` is no name for a function.
    return app


def main() -> None:
    # --debug is taken here so that it may stand anywhere on the line, also after the command.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    debug = "--debug" in sys.argv[1:]
    if not debug:
        for name, value in _QUIET_LIBRARIES.items():
            os.environ.setdefault(name, value)
        warnings.showwarning = messages.show_warning
    atexit.register(gc.freeze)  # Collecting the objects of torch and transformers at exit takes a second.
    terminations: list[int] = []

    def terminate(number: int, frame: object) -> None:
        """Slurm sends SIGTERM first, perhaps more than once. It cleans up as Ctrl-C does."""
        terminations.append(number)
        if len(terminations) == 1:
            raise KeyboardInterrupt

    try:
        for argument in arguments:
            refuse_secrets(argument)  # The parser's own errors quote arguments, and so do tracebacks.
    except PipelineError as error:
        messages.error(str(error))
        sys.exit(1)

    signal.signal(signal.SIGTERM, terminate)
    try:
        try:
            build_app()(arguments, prog_name="pipeline")
        finally:
            if terminations:
                sys.exit(128 + signal.SIGTERM)
    except Exception as error:
        if debug:
            raise
        messages.error(_explain(error))
        sys.exit(1)


def _explain(error: Exception) -> str:
    if isinstance(error, PipelineError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the free space, then run again."
    return f"unexpected {type(error).__name__}: {error}. Run again with --debug for the traceback."
