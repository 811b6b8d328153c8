"""The running package packed as a wheel again, for the book to offer. It needs no build tool or network."""

import base64
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import sgga_core
from sgga_core import resources

_BUNDLED = ("data", "docs", "figures", "notebooks")  # as in pyproject.toml
_SUFFIXES = {".py", ".md", ".ipynb", ".png", ".csv", ".tsv", ".json", ".css", ".js", ".typed"}
_BY_PRODUCTS = {"__pycache__", "_bundled", "executed", "sgga-output"}
_WHEEL = "Wheel-Version: 1.0\nGenerator: sgga\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def pack() -> tuple[str, bytes]:
    """The wheel's file name and content."""
    installed, files = distribution("sgga"), {}
    folders = {"sgga_core": Path(sgga_core.__file__).parent, "sgga_suite": Path(__file__).parent}
    folders |= {f"sgga_core/_bundled/{name}": resources.NOTEBOOKS.with_name(name) for name in _BUNDLED}
    for place, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.suffix in _SUFFIXES and not any(p in _BY_PRODUCTS or p[0] == "." for p in parts):
                files["/".join([place, *parts])] = path.read_bytes()

    info = f"sgga-{installed.version}.dist-info"
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return f"sgga-{installed.version}-py3-none-any.whl", packed.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
