"""Print the tables of docs/performance.md: python benchmarks/run.py [SECTION ...]

A time is the wall time of a whole warm call. Run nothing else meanwhile.
"""

import platform
import sys
from importlib.metadata import version

from deadlines import deadlines
from kinds import cliffs, gset, kinds
from proofs import proofs
from speed import everyday, middlebury, other_kinds
from start_and_scale import scale, start

SECTIONS = {
    run.__name__: run
    for run in (everyday, middlebury, kinds, gset, cliffs, other_kinds, proofs, deadlines, scale, start)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"unknown section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    print(f"{platform.machine()}, Python {platform.python_version()}, numba {version('numba')}")
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
