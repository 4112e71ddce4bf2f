"""What tdlab teaches Numba. These files are imported only when there is something to compile.

An edit to any of them retires the cached code of every part.
"""

import importlib
import pkgutil


def load() -> None:
    """Import every file here, which registers its types and overloads."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
