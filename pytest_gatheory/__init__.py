"""A pytest plugin that holds the claims of Rattray (1996) as statistical tests.

The names here, for declaring claims of your own, load on first use: pytest imports this
package in every run, and a run that does not ask for the claims should not pay for NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
