"""The runners, by the key of `sage.yml` that chooses each."""

from collections.abc import Callable

from sage_action.repo.trees import Variant
from sage_action.runners.agent import AgentRunner
from sage_action.runners.calls import Runner
from sage_action.runners.model import ModelRunner
from sage_action.runners.programs.runner import ProgramRunner
from sage_action.runners.site import Site

RUNNERS: dict[str, Callable[[Site, Variant], Runner]] = {
    "model": ModelRunner,
    "agent": AgentRunner,
    "runner": ProgramRunner,
}


def open_runner(site: Site, variant: Variant) -> Runner:
    chosen = next(key for key in RUNNERS if getattr(site.settings, key))
    return RUNNERS[chosen](site, variant)
