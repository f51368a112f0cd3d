"""Give the operators of DEAP, PyGAD and pymoo the signatures that the audits expect.

Each library has a module with `selection`, `crossover` and `mutation`, which wrap one operator,
and `checks`, which lists the library's own operators with the laws that they should follow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
