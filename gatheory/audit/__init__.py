"""Test other people's genetic algorithm code against the laws that it is meant to follow."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
