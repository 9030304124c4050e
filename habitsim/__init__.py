"""Simulate animal learning experiments with virtual rats.

The public names are listed in ``__init__.pyi`` and load on first use, so ``habitsim --help`` stays quick.
"""

import lazy_loader

__version__ = "0.3.0.dev0"

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "list"]  # a star import must not hide the built-in
