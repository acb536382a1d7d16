"""Run the installed command as a user would."""

import json
import subprocess
import sys
from pathlib import Path

PIPELINE = str(Path(sys.executable).with_name("pipeline"))


def run(*arguments, status=0, **options):
    done = subprocess.run([PIPELINE, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == status, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_json(*arguments, status=0, **options):
    return json.loads(run(*arguments, "--json", status=status, **options).stdout)
