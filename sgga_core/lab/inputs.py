"""A reader's own files: where they are, and how the results of two with one name are kept apart."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from sgga_core.formats.atomic import replacing

File = str | os.PathLike[str]

UPLOAD_DEPTH = 2  # JupyterLab puts an upload where its file browser stands: as far up as the top of a clone
SOURCES = ".sgga-sources"  # in a results folder: for each name, the inputs that have been saved under it


def find(name: File, *more_folders: Path) -> Path:
    """A file or folder: beside the notebook, where an upload lands, or in one of the other folders."""
    path = Path(str(name)).expanduser()
    here = Path.cwd()
    folders = (here, *here.parents[:UPLOAD_DEPTH], *more_folders)
    places = list(dict.fromkeys(folder / path for folder in folders))
    for place in places:
        if place.exists():
            return place
    raise FileNotFoundError(f"{name} is not there. Looked for" + "".join(f"\n  {place}" for place in places))


def number_among_namesakes(results: Path, name: str, files: Iterable[Path]) -> int:
    """1 for the first input whose results are saved under this name, 2 for another input, and so on."""
    register = results / SOURCES / f"{name}.json"
    inputs = json.loads(register.read_bytes()) if register.exists() else []
    this_input = [str(file.resolve()) for file in files]
    if this_input not in inputs:
        inputs.append(this_input)
        register.parent.mkdir(parents=True, exist_ok=True)
        with replacing(register) as temporary:
            temporary.write_text(json.dumps(inputs))
    return inputs.index(this_input) + 1
