"""Teach a language model the facts in your documents, and see what it learned.

__init__.pyi lists the public API. Everything in the submodules may change between releases.
"""

import lazy_loader

# Importing torch takes seconds, so each name is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
