"""Which Python the start script picks. Stand-ins that claim a version stop it before it installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="a shell script")
ROOT = Path(__file__).parents[1]
STAND_IN = """#!{python}
import sys
if sys.argv[1] == "-I":
    sys.exit(1)  # none of our packages is installed
if sys.argv[1] == "-m":
    sys.exit("chose 3.{minor}")
sys.version_info, sys.executable = (3, {minor}, 0), sys.argv[0]
sys.modules.update(ensurepip=sys, venv=sys)
exec(sys.argv[2])
"""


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
    for name in ("run_all.sh", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tools := tmp_path / "bin").mkdir()
    for name in ("bash", "cat", "cksum", "dirname", "grep", "rm", "uname"):
        (tools / name).symlink_to(shutil.which(name))
    for name, minor in pythons.items():
        (tools / name).write_text(STAND_IN.format(python=sys.executable, minor=minor))
        (tools / name).chmod(0o755)
    run = subprocess.run([tmp_path / "run_all.sh"], env={"PATH": str(tools)}, capture_output=True, text=True)
    assert outcome in run.stderr
