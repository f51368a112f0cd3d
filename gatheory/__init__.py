"""Predict and simulate genetic algorithms with finite populations, after Rattray (1996).

Public names load on first use, so that importing the package costs no NumPy, Numba or SciPy.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
