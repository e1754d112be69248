"""A merge gate for agent skills."""

__version__ = "0.2.0"
