"""For notebooks that work on a reader's own files: find them, solve, and save the answers."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from imagecodecs import png_encode

from sgga_core import solving
from sgga_core.driver.results import Result
from sgga_core.formats.pictures import for_display
from sgga_core.lab import inputs
from sgga_core.lab.inputs import File
from sgga_core.lab.output import Output
from sgga_core.model.base import Model

_INJECTED = "# Parameters\n"  # how papermill's cell begins


class Desk:
    """`method` and `time_limit` hold for every problem; None leaves each to its default."""

    def __init__(self, out: Output, method: str | None = None, time_limit: float | None = None) -> None:
        self.out = out
        self.options: dict[str, Any] = {"time_limit": time_limit}
        if method is not None:
            self.options["method"] = method
        self._found: dict[str, Path] = {}
        self._folder = Path.cwd()  # the last one found. A batch names its files within it

    def find(self, name: File) -> Path:
        """A file or folder: beside the notebook, where an upload lands, or among the saved answers."""
        path = inputs.find(name, self.out.folder)
        if path != Path(str(name)).expanduser().absolute():
            print("found", path)
        self._found[str(name)] = path
        if path.is_dir():
            self._folder = path
        return path

    def picture(self, name: File) -> np.ndarray:
        """As floats from 0 to 1. Values beyond black and white are scaled to fit."""
        return for_display(self.find(name))

    def array(self, name: File) -> np.ndarray:
        """From a .npy file, or all slices of a TIFF."""
        path = self.find(name)
        if path.suffix.lower() not in (".npy", ".tif", ".tiff"):
            raise ValueError(f"{path} must be a .npy file, which np.save writes, or a TIFF stack")
        if path.suffix.lower() == ".npy":
            return np.load(path)
        with tifffile.TiffFile(path) as tiff:  # slices that were appended one by one are a series each
            return np.squeeze([part.asarray() for part in tiff.series if not part.keyframe.is_reduced])

    def solve(self, mrf: Model, **options: Any) -> Result:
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
        source: File | None,
        kind: str,
        array: np.ndarray,
        picture: np.ndarray | None = None,
    ) -> None:
        """Write SOURCE.KIND.npy, and the picture beside it. An example, whose source is None, is not saved.

        source: the input, as it was named to `find`. A second input of that name becomes SOURCE.2, and so on.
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
        stem = self._stem(str(source))
        for extension, data in files.items():
            print("saved", self.out.write(f"{stem}.{kind}.{extension}", data))

    def _stem(self, source: str) -> str:
        name = Path(source).name
        path = self._found.get(source, self._folder / source)
        number = inputs.number_among_namesakes(self.out.folder, name, [path])
        return name if number == 1 else f"{name}.{number}"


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
