"""The whole of a comparison, for either kind of suite."""

from msgspec.structs import replace

from sage_action.errors import Exit
from sage_action.evaluate.strategies.asking import RECHECKS, Asking
from sage_action.evaluate.strategies.asks import Script, Suspect
from sage_action.evaluate.strategies.examining import examine, suspect_of
from sage_action.gate.anytime import position
from sage_action.report import Evidence, Item, Side
from sage_action.results import Role
from sage_action.verdict.standing import Standing

_STALE = {
    "base": "Asked again, base passed most of the wins that were checked. So it was run afresh, and judged on that.",
    "head": "Asked again, head failed most of the wins that were checked. So it was run afresh, and judged on that.",
}
_SKIPPED = "The budget in 'max_calls' did not cover the recheck of the wins, so that was skipped."


def compare(asking: Asking, share: slice | None = None) -> Script[list[Evidence]]:
    """Asks both sides and examines the results. No key sees everything, so a commit is rechecked before it passes."""
    found, warnings = yield from _examined(asking, share)
    rechecks = []
    checked: set[Role] = set()
    while wins := _passing_wins(asking, found):
        role = next((each for each in asking.doubtful_sides(list(wins)) if each not in checked), None)
        if role is None:
            break
        checked.add(role)
        held, unknown = yield from _recheck(asking, role, wins)
        if held is False:
            asking.renewed.add(role)
            rechecks.append(_STALE[role])
            found, warnings = yield from _examined(asking, share)
        elif held is None and all(side.unasked == "over_budget" for side in unknown):
            rechecks.append(_SKIPPED)
        elif held is None:
            lost = Side("unknown", reason=f"The recheck of the wins gave no result: {unknown[0].reason}")
            for item in wins.values():
                setattr(item, role, replace(lost, output=getattr(item, role).output))
    yield from asking.ask_edited(found)
    return [replace(each, warnings=each.warnings + rechecks + warnings) for each in found]


def _examined(asking: Asking, share: slice | None) -> Script[tuple[list[Evidence], list[str]]]:
    found = yield from asking.first_pass(share)
    if not asking.criteria.has_rounds and not any(each.open_cases for each in found):
        return found, []
    standings = {each.provider: Standing(each, asking.criteria) for each in found}
    return found, (yield from examine(standings, asking, partial=_is_partial(found)))


def _is_partial(found: list[Evidence]) -> bool:
    return any(item.base.unasked == "other_shard" for each in found for item in each.every_item)


def _passing_wins(asking: Asking, found: list[Evidence]) -> dict[Suspect, Item]:
    """Gives the wins on which the check would pass. A shard cannot tell, and gives all of its own."""
    wins: dict[Suspect, Item] = {}
    partial = _is_partial(found)
    for each in found:
        standing = Standing(each, asking.criteria)
        standing.find_claims()
        if not partial and standing.outlook("stands") != Exit.PASSED:
            return {}
        if partial or standing.verdict("stands") == "commit":
            wins |= {suspect_of(each.provider, item): item for item in each.items if item.outcome == "win"}
    return wins


def _recheck(asking: Asking, role: Role, wins: dict[Suspect, Item]) -> Script[tuple[bool | None, list[Side]]]:
    """Asks one side for a few wins of each provider again. Says whether they hold, and gives the unknown results."""
    turn = asking.turn(role, 0, "recheck", once=True)
    in_order = sorted(wins, key=lambda win: position(win.id))
    providers = dict.fromkeys(win.provider for win in wins)
    groups = [[win for win in in_order if win.provider == provider][:RECHECKS] for provider in providers]
    fresh = yield from asking.again(turn, [win for group in groups for win in group])
    held: bool | None = True
    for group in groups:
        pairs = [replace(wins[win], **{role: fresh[win]}) for win in group]
        outcomes = [asking.criteria.method.outcome(item.base, item.head) for item in pairs]
        gone = len(group) - outcomes.count("win") - outcomes.count("unknown")
        if 2 * gone > len(group):
            return False, []
        if 2 * outcomes.count("win") < len(group):
            held = None
    return held, [side for side in fresh.values() if side.state == "unknown"]
