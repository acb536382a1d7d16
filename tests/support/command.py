"""Run the command in a process of its own, as a user would."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from tests.support.forks import Forked, environment_is_unchanged

PIPELINE = str(Path(sys.executable).with_name("pipeline"))
_TIMEOUT_S = 900


def run(*arguments, status=0, program=None, **options):
    """It is forked, unless the test names the installed `program`, changes the environment or sets limits."""
    arguments = [*map(str, arguments)]
    if program is None and options.keys() <= {"cwd", "input"} and environment_is_unchanged():
        done = _forked(arguments, **options)
    else:
        command = [program or PIPELINE, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_S, **options)
    assert done.returncode == status, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_json(*arguments, status=0, **options):
    return json.loads(run(*arguments, "--json", status=status, **options).stdout)


def _forked(arguments, cwd=None, input=""):
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        process = Forked("pipeline.cli", arguments, stdout=stdout, stderr=stderr, env=os.environ, cwd=cwd)
        with suppress(BrokenPipeError):
            process.stdin.write(input.encode())
        process.communicate(_TIMEOUT_S)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, process.poll(), stdout.read(), stderr.read())
