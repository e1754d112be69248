"""Searches an edit for the hunk behind each regression, and names none that fresh runs have not confirmed."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from functools import partial

from sage_action.evaluate.strategies.asks import Script
from sage_action.evaluate.strategies.examining import suspect_of
from sage_action.evaluate.strategies.probing import MOST_RUNS_TO_CONFIRM, Difference, Probe, Prober
from sage_action.gate.bisection import Belief, most_probes
from sage_action.gate.ledger import State
from sage_action.report import Comparison, Item, Side, Unexplained

MOST_CASES = 20
"""The regressions that are searched, worst first. Judging the edit without their culprits speaks for the rest."""
_MOST_KNOWN = 3
"""The culprits of other cases that are tried on a case before it gets a search of its own."""
_TRIES = 2
_PASSES_THAT_CLEAR = 3
_LEVEL = Fraction(1, 20)


def most_runs(cases: int, hunks: int) -> int:
    alone = _PASSES_THAT_CLEAR + _TRIES * (most_probes(hunks) + MOST_RUNS_TO_CONFIRM)
    return sum(alone + min(earlier, _MOST_KNOWN) * MOST_RUNS_TO_CONFIRM for earlier in range(cases))


def probe_of(comparison: Comparison, item: Item) -> Probe:
    """Reads what the edit broke: the whole case, one assertion of it, or its score."""
    return Probe(suspect_of(comparison.provider, item), partial(_state, item, comparison.policy.scoring))


def _state(item: Item, scoring: str, side: Side) -> State:
    before, after = item.base.mean, item.head.mean
    if scoring != "binary" and item.outcome == "regression" and before is not None and after is not None:
        if side.mean is None:
            return "unknown"
        return "pass" if side.mean > (before + after) / 2 else "fail"
    claims = sorted(
        (claim for claim in item.claims if not claim.fix), key=lambda claim: claim.fate != "stands"
    )
    return side.state_of(claims[0].assertion if claims else None)


class Blaming:
    """Holds one skill's search. `without` gives the name of head without some hunks, each by its number."""

    def __init__(self, prober: Prober, hunks: int, without: Callable[[Collection[int]], str]) -> None:
        self._prober, self._hunks, self._without = prober, hunks, without
        self.found: dict[Probe, int | Unexplained] = {}
        """Each case's culprit, or why it has none."""
        self._tried: list[int] = []
        """The culprits that every case still open has been tried on."""

    def search(
        self, probes: Sequence[Probe], doubted: Sequence[Probe], tell: Callable[[], None]
    ) -> Script[None]:
        """The `doubted` cases have failed only once, which may have been noise. `tell` is called after each step."""
        yield from self._drop_noise(list(doubted))
        while open_ := [probe for probe in probes if probe not in self.found]:
            tell()
            probe, *others = open_
            self.found[probe] = culprit = yield from self._search(probe)
            if (
                isinstance(culprit, int)
                and culprit not in self._tried
                and others
                and len(self._tried) < _MOST_KNOWN
            ):
                self._tried.append(culprit)
                for other, difference in (yield from self._confirm(culprit, others)).items():
                    if difference.confirmed or difference.lost:
                        self.found[other] = _unanswered(difference.lost) if difference.lost else culprit

    def _drop_noise(self, doubted: list[Probe]) -> Script[None]:
        for _ in range(_PASSES_THAT_CLEAR):
            sides = yield from self._prober.run(self._without(()), doubted)
            doubted = [
                probe for probe, side in zip(doubted, sides, strict=True) if probe.read(side) == "pass"
            ]
        self.found |= dict.fromkeys(doubted, Unexplained("flaky"))

    def _search(self, probe: Probe) -> Script[int | Unexplained]:
        belief, on_head = Belief(self._hunks), []
        for hunk in self._tried:
            belief.doubt(hunk)
        for _ in range(_TRIES):
            for _ in range(most_probes(self._hunks)):
                if (applied := belief.next_probe()) is None:
                    break
                (side,) = yield from self._prober.run(self._without(range(applied, self._hunks)), [probe])
                if probe.read(side) == "unknown":
                    return _unanswered(side)
                belief.record(applied, failed=probe.read(side) == "fail")
            likeliest = belief.likeliest
            difference = (yield from self._confirm(likeliest, [probe]))[probe]
            if difference.confirmed or difference.lost:
                return _unanswered(difference.lost) if difference.lost else likeliest
            on_head += [head for _, head in difference.rounds]
            belief.doubt(likeliest)
        return Unexplained("flaky" if on_head.count("pass") > on_head.count("fail") else "no_single_hunk")

    def _confirm(self, hunk: int, probes: Sequence[Probe]) -> Script[dict[Probe, Difference]]:
        """A case's own tries share the level. Each culprit of another case counts as one more try."""
        tries = _TRIES + (_MOST_KNOWN if self._tried else 0)
        return (
            yield from self._prober.confirm(self._without([hunk]), self._without(()), probes, tries / _LEVEL)
        )


def _unanswered(side: Side) -> Unexplained:
    if side.unasked == "over_budget":
        return Unexplained("out_of_budget")
    return Unexplained("no_answer", side.reason)
