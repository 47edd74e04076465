"""A panel of agents that finds bias in text, and keeps a record of how it decided.

`__init__.pyi` lists the public names. They load on first use, so that importing the package is fast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
