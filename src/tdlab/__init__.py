"""Temporal-difference learning that you can check.

The public names are listed in `__init__.pyi`. Each is imported on first use.
"""

import sys

import lazy_loader

from tdlab.training.storage.release.finder import OldNamesFinder

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.insert(0, OldNamesFinder())


def unpickle(*record):
    """Rebuilds a pickled object. Every pickle names this function, so it can never move."""
    from tdlab.training.storage.records import rebuilt

    return rebuilt(*record)
