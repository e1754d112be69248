"""What a command gives the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sage_action.evaluate.store import Store
from sage_action.results import Role
from sage_action.runners.machine import Machine

Progress = Callable[[Mapping[Role, int], Mapping[Role, int]], None]
"""Shows the asks that are done and the most that there will be, by side and over all skills."""


@dataclass(frozen=True)
class Context:
    machine: Machine
    store: Store
    progress: Progress
    scope: str = ""
    """Keeps apart the stored results of matrix jobs."""
    out: Path | None = None
