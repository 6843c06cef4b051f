"""Interpret results: readers, statistics, plots and the report."""

import lazy_loader

# The names are listed in __init__.pyi; reading a log should not load matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
