"""Runs claims afresh on both sides, round after round, to tell the edit's doing from noise."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from itertools import cycle, islice
from typing import NamedTuple

from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Ask, Script, Suspect
from sage_action.gate.betting import Status
from sage_action.gate.ledger import State
from sage_action.phrases import sentence_for_each
from sage_action.report import Claim, Item, Side

_UNASKED = Side("unknown")
_CONTROLS = 8
_OUTAGE = "The rounds failed on both sides, as they would in an outage. They are not stored."


class Wager(NamedTuple):
    """A claim about an item, with the test that reads its rounds."""

    suspect: Suspect
    claim: Claim
    test: Callable[[Claim], Status]
    read: Callable[[Side, Side], tuple[State, State]]
    """Gives the states that a round's results on base and head have for the claim."""
    others: Sequence[Item]
    """The items among which to find a control."""

    @property
    def status(self) -> Status:
        return self.test(self.claim)


def run_rounds(asking: Asking, open_wagers: Callable[[], list[Wager]]) -> Script[list[str]]:
    """Adds rounds while `open_wagers` gives any, and returns a note on each kind of fault."""
    faults: list[str] = []
    while wagers := open_wagers():
        fewest = min(len(wager.claim.rounds) for wager in wagers)
        wagers = [wager for wager in wagers if len(wager.claim.rounds) == fewest]
        faults += yield from _round(asking, fewest + 1, [each for each in wagers if each.status == "pending"])
        if doubted := [wager for wager in wagers if wager.status == "needs_control"]:
            passed = yield from _control(asking, doubted)
            for wager in doubted:
                wager.claim.control = passed
        for wager in wagers:
            if wager.status == "unknown" and not wager.claim.fix and ("fail", "fail") in wager.claim.rounds:
                faults.append(_OUTAGE)
                yield from asking.forget(_double_fails(asking, wager))
    return sentence_for_each("A fresh round gave no result: {}", list(dict.fromkeys(faults)))


def _round(asking: Asking, number: int, wagers: list[Wager]) -> Script[list[str]]:
    """Runs head, and then base where its result could matter."""
    heads = yield from asking.again(asking.turn("head", number), _suspects(wagers))
    for wager in wagers:
        wager.claim.rounds += (wager.read(_UNASKED, heads[wager.suspect]),)
    open_ = [each for each in wagers if each.status != "cleared" and each.claim.rounds[-1][1] != "unknown"]
    # A fix must not rest on old failures, so it does not share base's rounds with other edits.
    purpose = "fix" if any(wager.claim.fix for wager in wagers) else ""
    bases = yield from asking.again(asking.turn("base", number, purpose), _suspects(open_))
    for wager in open_:
        wager.claim.rounds = (
            *wager.claim.rounds[:-1],
            wager.read(bases[wager.suspect], heads[wager.suspect]),
        )
    lost = (side for side in (*heads.values(), *bases.values()) if side.state == "unknown")
    return [side.reason or "No reason was recorded." for side in lost]


def _control(asking: Asking, doubted: list[Wager]) -> Script[bool]:
    """Finds out whether anything can pass just now, by asking base for what it passed before."""
    first = doubted[0]
    passed = [item for item in first.others if _merit(item.base)]
    passed.sort(key=lambda item: _merit(item.base) + _merit(item.head), reverse=True)
    controls = [(Suspect(first.suspect.provider, item.id, item.input), item.base) for item in passed]
    controls = controls or [(first.suspect, Side("pass"))]
    rounds = len(first.claim.rounds)
    purpose = f"control {rounds} {sha256(repr(_suspects(doubted)).encode()).hexdigest()}"
    asked = []
    for number, (control, before) in enumerate(islice(cycle(controls), _CONTROLS), rounds + 1):
        turn = asking.turn("base", number, purpose, once=True)
        side = (yield from asking.again(turn, [control]))[control]
        if _passes_again(side, before) or _scores(asking, side):
            return True
        asked += asking.asks_for(turn, control)
    yield from asking.forget(asked)
    return False


def _merit(side: Side) -> float:
    """Gives the share of an item that a side passed."""
    states = list((side.assertions or {}).values())
    if side.state == "pass" or not states:
        return float(side.state == "pass")
    return states.count("pass") / len(states)


def _passes_again(side: Side, before: Side) -> bool:
    """Whether the whole case passes, or else most of the assertions that passed `before`."""
    met = [name for name, state in (before.assertions or {}).items() if state == "pass"]
    again = sum(side.state_of(name) == "pass" for name in met)
    return side.state == "pass" or 2 * again > len(met)


def _scores(asking: Asking, side: Side) -> bool:
    """Whether the method takes the result for more than a failure, as it does any graded score above 0."""
    return asking.criteria.method.states(side, Side("fail", 0, 1))[0] == "pass"


def _double_fails(asking: Asking, wager: Wager) -> list[Ask]:
    asks = []
    for number, states in enumerate(wager.claim.rounds, 1):
        if "pass" not in states:
            asks += asking.asks_for(asking.turn("base", number), wager.suspect)
            asks += asking.asks_for(asking.turn("head", number), wager.suspect)
    return asks


def _suspects(wagers: list[Wager]) -> list[Suspect]:
    return list(dict.fromkeys(wager.suspect for wager in wagers))
