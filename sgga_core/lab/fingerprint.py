"""A digest of values, the same in every process.

Data can be compared, but a user's code cannot: what a function does may depend on any module, attribute or
file. So a value that holds such code has no fingerprint, unless the user vouches for it with a version.
"""

import hashlib
import pickle
from types import SimpleNamespace

# The store knows the versions of these, so that the name of one of their functions says what it does.
_KNOWN_PACKAGES = ("builtins", "copyreg", "numpy", "sgga_core")


def fingerprint(*values: object, version: object = None) -> str | None:
    """None if it is not certain that equal fingerprints would mean equal values.

    version: the user's word that their functions and classes are the same as long as it is.
    """
    digest = hashlib.sha256()
    pickler = _Pickler(SimpleNamespace(write=digest.update), protocol=4)
    pickler.is_vouched_for = version is not None
    pickler.fast = True  # or else equal values would differ by which of their parts are one object
    try:
        pickler.dump((values, version))
    except Exception:  # an object that cannot be pickled may raise anything
        return None
    return digest.hexdigest()[:32]


class _Pickler(pickle.Pickler):
    is_vouched_for = False

    def persistent_id(self, value: object) -> str | None:
        """What is written for a user's function or class. None has anything else pickled as usual."""
        name = getattr(value, "__qualname__", None)
        module = getattr(value, "__module__", None) or ""
        if name is None or module.partition(".")[0] in _KNOWN_PACKAGES:
            return None
        if not self.is_vouched_for:
            raise pickle.PicklingError(f"{name} may have changed")
        return f"{module}.{name}"
