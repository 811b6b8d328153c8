"""For notebooks that work on a reader's own files: find them, solve, and save the answers."""

import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from imagecodecs import png_encode

from sgga_core import solving
from sgga_core.driver.results import Result
from sgga_core.formats.pictures import read_image
from sgga_core.lab.output import Output
from sgga_core.model.mrf import MRF

UPLOAD_DEPTH = 2  # JupyterLab puts an upload where its file browser stands: as far up as the top of a clone
_INJECTED = "# Parameters\n"  # how papermill's cell begins


class Desk:
    """`method` and `time_limit` hold for every problem; None leaves each to its default."""

    def __init__(self, out: Output, method: str | None = None, time_limit: float | None = None) -> None:
        self.out = out
        self.options: dict[str, Any] = {"time_limit": time_limit}
        if method is not None:
            self.options["method"] = method

    def find(self, name: str | os.PathLike[str]) -> Path:
        """A file or folder, beside the notebook or where an upload lands."""
        path, here = Path(str(name)).expanduser(), Path.cwd()
        places = list(dict.fromkeys(folder / path for folder in (here, *here.parents[:UPLOAD_DEPTH])))
        for place in places:
            if place.exists():
                if place != places[0]:
                    print("found", place)
                return place
        raise FileNotFoundError(
            f"{name} is not there. Looked for" + "".join(f"\n  {place}" for place in places)
        )

    def picture(self, name: str | os.PathLike[str]) -> np.ndarray:
        """As floats from 0 to 1."""
        return read_image(self.find(name), as_float=True)

    def array(self, name: str | os.PathLike[str]) -> np.ndarray:
        """From a .npy file, or all slices of a TIFF."""
        path = self.find(name)
        if path.suffix.lower() not in (".npy", ".tif", ".tiff"):
            raise ValueError(f"{path} must be a .npy file, which np.save writes, or a TIFF stack")
        if path.suffix.lower() == ".npy":
            return np.load(path)
        with tifffile.TiffFile(path) as tiff:  # slices that were appended one by one are a series each
            return np.squeeze([part.asarray() for part in tiff.series if not part.keyframe.is_reduced])

    def solve(self, mrf: MRF, **options: Any) -> Result:
        """Solve and report. Stop raises KeyboardInterrupt, so that no later line saves half an answer."""
        result = solving.solve(mrf, **self.options, **options)
        if result.stopped == "interrupted":
            raise KeyboardInterrupt
        if not result.feasible:
            raise ValueError(f"{result.method} found no labeling of finite energy")
        bound = "no lower bound" if result.gap is None else f"at most {result.gap:,.4g} above the optimum"
        print(f"energy {result.energy:,.8g}, {bound}; {result.seconds:.2f} s, {result.stopped}")
        return result

    def save(
        self,
        source: str | os.PathLike[str] | None,
        kind: str,
        array: np.ndarray,
        picture: np.ndarray | None = None,
    ) -> None:
        """Write SOURCE.KIND.npy, and the picture beside it. An example, whose source is None, is not saved.

        picture: uint8 or uint16, or floats from 0 to 1 for 8 bits. A volume of them becomes a TIFF stack.
        """
        if source is None:
            return
        np.save(content := io.BytesIO(), array)
        files = {"npy": content.getvalue()}
        if picture is not None:
            if picture.dtype.kind == "f":
                picture = (picture.clip(0, 1) * 255).round().astype(np.uint8)
            if picture.ndim == 4:
                tifffile.imwrite(content := io.BytesIO(), picture, photometric="rgb", compression="zlib")
                files["tif"] = content.getvalue()
            else:
                files["png"] = bytes(png_encode(np.ascontiguousarray(picture)))
        for extension, data in files.items():
            print("saved", self.out.write(f"{Path(str(source)).name}.{kind}.{extension}", data))


def as_deep_as(source: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The picture in 16 bits if the source needs more than 8. Both are floats from 0 to 1."""
    is_deep = not np.allclose(source * 255, (source * 255).round(), rtol=0, atol=1e-3)
    return (picture * 65535).round().astype(np.uint16) if is_deep else picture


def check_parameters(namespace: dict[str, Any], **needs: str) -> None:
    """Refuse a parameter that would have no effect: a misspelt one, or one whose partner is None.

    papermill only warns of an unknown name. `needs` gives, for a parameter, the one without which it is void.
    """
    cells = namespace.get("In", [])
    for declared, injected in zip(cells, cells[1:], strict=False):
        if injected.startswith(_INJECTED) and "out_dir" in (known := _assigned(declared)):
            for name in _assigned(injected):
                if name not in known:
                    raise ValueError(f"this notebook has no parameter {name!r}; it has {', '.join(known)}")
    for name, partner in needs.items():
        if namespace[name] is not None and namespace[partner] is None:
            raise ValueError(f"{name} is given, but has no effect without {partner}")


def _assigned(source: str) -> list[str]:
    return re.findall(r"(?m)^(\w+) *=", source)
