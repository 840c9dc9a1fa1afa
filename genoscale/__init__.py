"""Small, honest predictive models from genome count matrices too large for memory."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The public names are in __init__.pyi, where editors find them. Each is imported on first use, so that
# `genoscale --help` loads no numerical library.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "open"]  # `import *` must not hide the built-in `open`
