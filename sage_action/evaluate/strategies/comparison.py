"""The whole of a comparison, for either kind of suite."""

from msgspec.structs import replace

from sage_action.evaluate.strategies.asks import Script
from sage_action.evaluate.strategies.by_case import ByCase
from sage_action.evaluate.strategies.by_run import ByRun
from sage_action.evaluate.strategies.rounds import run_rounds
from sage_action.report import Evidence
from sage_action.verdict.criteria import Standing


def compare(asking: ByCase | ByRun, share: slice | None = None) -> Script[list[Evidence]]:
    """Asks both sides, and then runs any fresh rounds. A shard gives its `share` of the cases."""
    found = yield from asking.first_pass(share)
    if not asking.criteria.has_rounds:
        return found
    standings = {each.provider: Standing(each.items, asking.criteria) for each in found}
    notes = yield from run_rounds(standings, asking, partial=share is not None)
    return [replace(each, notes=each.notes + notes) for each in found]
