"""Find benchmark files: in SGGA_DATA, else in the cache, else by download. All are checked by sha256."""

import csv
import os
from pathlib import Path

from sgga_core import resources

REGISTRY = resources.DATA / "registry.tsv"
TIMEOUT = 15  # seconds of silence before a download is given up


class MissingDataError(FileNotFoundError):
    """A dataset's files cannot be had. The message says which file to put where.

    Examples
    --------
    >>> import sgga_core as sg
    >>> issubclass(sg.datasets.MissingDataError, FileNotFoundError)
    True
    """


def cache_folder() -> Path:
    import pooch  # slow to import, and rarely needed

    return Path(os.environ.get("SGGA_CACHE") or pooch.os_cache("sgga")).expanduser()


def folders() -> list[Path]:
    """Where files are looked for, in order."""
    own = os.environ.get("SGGA_DATA")
    return [Path(own).expanduser(), cache_folder()] if own else [cache_folder()]


def missing(reason: str, files: list[str]) -> MissingDataError:
    return MissingDataError(
        f"{reason}. Put {'these files' if len(files) > 1 else 'this file'} in {cache_folder()}, "
        "or in a folder that SGGA_DATA names:" + "".join(f"\n  {file}" for file in files)
    )


def fetch(*names: str) -> list[Path]:
    """The paths of these files of the registry, each with the right checksum."""
    import pooch

    with REGISTRY.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    checksums = {row["file"]: row["sha256"] for row in rows}
    urls = {row["file"]: row["url"] for row in rows}
    cache = pooch.create(cache_folder(), base_url="", registry=checksums, urls=urls)

    found = {}
    for name in names:
        intact = [path for path in copies(name) if pooch.file_hash(str(path)) == checksums[name]]
        if intact:
            found[name] = intact[0]

    def failure(reason: str) -> MissingDataError:
        return missing(reason, [_described(name, urls[name]) for name in names if name not in found])

    for name in names:
        if name in found:
            continue
        if os.environ.get("SGGA_OFFLINE", "") not in ("", "0"):
            raise failure(f"{name} is not at hand, and SGGA_OFFLINE forbids a download")
        try:
            found[name] = Path(cache.fetch(name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT)))
        except OSError as error:
            raise failure(f"{name} could not be downloaded ({error})") from error
        except ValueError as error:
            raise failure(f"the download of {name} has the wrong checksum, and was discarded") from error
    return [found[name] for name in names]


def copies(name: str) -> list[Path]:
    """The files of this name that are at hand, in the order of `folders`."""
    return [folder / name for folder in folders() if (folder / name).is_file()]


def _described(name: str, url: str) -> str:
    """A line of the message for a file that has no good copy."""
    altered = "".join(f" ({path} has the wrong checksum)" for path in copies(name))
    return f"{name} from {url}{altered}"
