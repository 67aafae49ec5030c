"""The version, which every export names."""

__version__ = "0.3.0"
