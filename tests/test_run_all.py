"""How the start script sets itself up, tried with stand-ins for Python that install nothing."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="a shell script")
ROOT = Path(__file__).parents[1]

# A shell script, since a "#!" line cannot name a Python whose path has a space.
STAND_IN = """#!/bin/sh
case "$1 $2" in
    -I*) exit 1 ;; # none of our packages is installed
    "-m venv") echo "chose 3.{minor}"; mkdir -p "$3/bin"; exec cp "$0" "$3/bin/python" ;;
    -m*) echo "ran $2"; exit ;;
esac
exec {python} -c '
import sys
sys.version_info = (3, {minor}, 0)
sys.executable = sys.argv[1]
sys.modules.update(ensurepip=sys, venv=sys)
exec(sys.argv[2])
' "$0" "$2"
"""


def run_all(tmp_path, pythons, *arguments):
    """What the script prints, in a clone whose path has a space, with only these Pythons on the PATH."""
    clone = tmp_path / "my clone"
    tools = tmp_path / "my tools"
    clone.mkdir()
    tools.mkdir()
    for name in ("run_all.sh", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    for name in ("bash", "cat", "cksum", "cp", "dirname", "grep", "mkdir", "rm", "uname"):
        (tools / name).symlink_to(shutil.which(name))
    for name, minor in pythons.items():
        (tools / name).write_text(STAND_IN.format(python=shlex.quote(sys.executable), minor=minor))
        (tools / name).chmod(0o755)
    command = [clone / "run_all.sh", *arguments]
    run = subprocess.run(command, env={"PATH": str(tools)}, capture_output=True, text=True)
    return run.stdout + run.stderr


@pytest.mark.parametrize(
    ("pythons", "outcome"),
    [
        ({"python3": 12, "python3.13": 13}, "chose 3.12"),
        ({"python3": 19, "python3.12": 12}, "chose 3.12"),
        ({"python3": 9, "python3.11": 11}, "chose 3.11"),
        ({"python3": 19}, "found no Python 3.11 to 3.1"),
    ],
)
def test_it_picks_a_python_that_the_pins_have_wheels_for(tmp_path, pythons, outcome):
    assert outcome in run_all(tmp_path, pythons)


@pytest.mark.parametrize("arguments", [[], ["--setup"]])
def test_it_says_how_to_get_the_sgga_command(tmp_path, arguments):
    printed = run_all(tmp_path, {"python3": 12}, *arguments)
    advice = printed.rpartition("first type: ")[2]
    assert shlex.split(advice) == ["source", str(tmp_path / "my clone/.sgga-env/bin/activate")]
    assert "ran pip" in printed
    assert ("ran sgga_suite" in printed) == (not arguments)
