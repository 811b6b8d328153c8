"""Find benchmark files: in SGGA_DATA, else in the cache, else by download. All are checked by sha256."""

import csv
import os
from pathlib import Path

from sgga_core import resources

REGISTRY = resources.DATA / "registry.tsv"
TIMEOUT = 15  # seconds of silence before a download is given up


class MissingDataError(FileNotFoundError):
    """A dataset's files cannot be had. The message says which file to put where."""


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
        registry = {row["file"]: row for row in csv.DictReader(file, delimiter="\t")}
    found, altered = {}, {}
    for name in names:
        for path in (folder / name for folder in folders() if (folder / name).is_file()):
            if pooch.file_hash(str(path)) == registry[name]["sha256"]:
                found[name] = path
                break
            altered[name] = f" ({path} has the wrong checksum)"

    def failure(reason: str) -> MissingDataError:
        absent = [name for name in names if name not in found]
        return missing(
            reason, [f"{name} from {registry[name]['url']}{altered.get(name, '')}" for name in absent]
        )

    for name in (name for name in names if name not in found):
        if os.environ.get("SGGA_OFFLINE", "") not in ("", "0"):
            raise failure(f"{name} is not at hand, and SGGA_OFFLINE forbids a download")
        entry, downloader = registry[name], pooch.HTTPDownloader(timeout=TIMEOUT)
        try:
            saved = pooch.retrieve(entry["url"], entry["sha256"], name, cache_folder(), downloader=downloader)
        except OSError as error:
            raise failure(f"{name} could not be downloaded ({error})") from error
        except ValueError as error:
            raise failure(f"the download of {name} has the wrong checksum, and was discarded") from error
        found[name] = Path(saved)
    return [found[name] for name in names]
