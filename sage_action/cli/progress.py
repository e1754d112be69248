"""A bar on a terminal, and a few lines anywhere else."""

import sys
import time
from collections.abc import Callable, Mapping

import click

from sage_action.results import SIDES, Role

_WIDTH = 24
_QUIET_SECONDS = 30


class ProgressLines:
    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._spoke = -_QUIET_SECONDS - 1.0
        self._last = ""

    def __call__(self, done: Mapping[Role, int], total: Mapping[Role, int]) -> None:
        """Shows how far all skills together have come."""
        text = "; ".join(f"{role}: {done[role]} of {total[role]} asked" for role in SIDES if total.get(role))
        if text in ("", self._last):
            return
        self._last, share = text, sum(done.values()) / sum(total.values())
        if sys.stderr.isatty():
            filled = int(_WIDTH * share)
            # The cursor goes back to the start, so that whatever is printed next replaces the bar.
            bar = f"{'█' * filled}{'░' * (_WIDTH - filled)} {text}\r"
            click.echo(f"\x1b[K{bar if share < 1 else ''}", nl=False, err=True)
        elif share == 1 or time.monotonic() - self._spoke > _QUIET_SECONDS:
            self._spoke = time.monotonic()
            self._log(text)

    @staticmethod
    def clear() -> None:
        if sys.stderr.isatty():
            click.echo("\x1b[K", nl=False, err=True)
