"""Pacenote. Its interface is the command line, the settings and the LSP messages; every submodule is private."""

__version__ = "0.1.0"
__all__ = ["__version__"]
