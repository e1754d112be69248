"""Runs claims afresh on both sides, round after round, to tell the edit's doing from noise."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from itertools import cycle, islice
from typing import NamedTuple

from sage_action.evaluate.strategies.asking import Asking
from sage_action.evaluate.strategies.asks import Ask, Script, Suspect
from sage_action.gate.betting import Status
from sage_action.report import Claim, Item, Side

_UNASKED, _FAILED = Side("unknown"), Side("fail", 0, 1)
_CONTROLS = 8
_OUTAGE = "The rounds failed on both sides, as they would in an outage. They are not stored."


class Wager(NamedTuple):
    """A claim about an item, with the test that reads its rounds."""

    suspect: Suspect
    claim: Claim
    test: Callable[[Claim], Status]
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
            if wager.status == "unknown" and ("fail", "fail") in wager.claim.rounds:
                faults.append(_OUTAGE)
                yield from asking.forget(_double_fails(asking, wager))
    return [f"A fresh round gave no result: {fault}" for fault in list(dict.fromkeys(faults))[:3]]


def _round(asking: Asking, number: int, wagers: list[Wager]) -> Script[list[str]]:
    """Runs head, and then base where its result could matter."""
    states = asking.criteria.method.states
    heads = yield from asking.again(asking.turn("head", number), _suspects(wagers))
    for wager in wagers:
        wager.claim.rounds += (states(_UNASKED, heads[wager.suspect]),)
    open_ = [each for each in wagers if each.status != "cleared" and each.claim.rounds[-1][1] != "unknown"]
    bases = yield from asking.again(asking.turn("base", number), _suspects(open_))
    for wager in open_:
        wager.claim.rounds = (*wager.claim.rounds[:-1], states(bases[wager.suspect], heads[wager.suspect]))
    lost = (side for side in (*heads.values(), *bases.values()) if states(side, side)[1] == "unknown")
    return [side.reason or "No reason was recorded." for side in lost]


def _control(asking: Asking, doubted: list[Wager]) -> Script[bool]:
    """Finds out whether anything can pass just now, by asking base for what it passed before."""
    first, states = doubted[0], asking.criteria.method.states
    passed = [item for item in first.others if item.base.state == "pass"]
    passed.sort(key=lambda item: item.head.state != "pass")
    controls = [Suspect(first.suspect.provider, item.id, item.input) for item in passed] or [first.suspect]
    rounds = len(first.claim.rounds)
    purpose = f"control {rounds} {sha256(repr(_suspects(doubted)).encode()).hexdigest()}"
    asked = []
    for number, control in enumerate(islice(cycle(controls), _CONTROLS), rounds + 1):
        turn = asking.turn("base", number, purpose, once=True)
        side = (yield from asking.again(turn, [control]))[control]
        if states(side, _FAILED)[0] == "pass":
            return True
        asked += asking.asks_for(turn, control)
    yield from asking.forget(asked)
    return False


def _double_fails(asking: Asking, wager: Wager) -> list[Ask]:
    asks = []
    for number, states in enumerate(wager.claim.rounds, 1):
        if "pass" not in states:
            asks += asking.asks_for(asking.turn("base", number), wager.suspect)
            asks += asking.asks_for(asking.turn("head", number), wager.suspect)
    return asks


def _suspects(wagers: list[Wager]) -> list[Suspect]:
    return list(dict.fromkeys(wager.suspect for wager in wagers))
