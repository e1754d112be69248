"""Read a harness's result files into a `Run`."""

from sage_action.readers.reading import FORMATS, check_options, read
from sage_action.readers.source import ReadOptions

__all__ = ["FORMATS", "ReadOptions", "check_options", "read"]
