"""Where a comparison stands while its results come in."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain

from sage_action.errors import Exit
from sage_action.gate.check import Check, guarded, no_harm, strict, with_fix, with_open_cases
from sage_action.gate.ledger import Ledger, cell
from sage_action.gate.recurrence import Fate, Round, fate, rounds_needed
from sage_action.gate.rule import Verdict
from sage_action.report import Evidence, Item, Side
from sage_action.verdict.claims import Fixes, Inquiry, has_a_pass, passes_all
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.methods import Rounds, method_of

_FOR_A_FIX: dict[Fate, Fate] = {"cleared": "stands", "stands": "cleared"}


class Standing:
    """The counts that decide the check. Recording a result costs the same however many items there are.

    Where a method takes `pending`, that is the fate assumed for suspects whose rounds have not all been run.
    So "cleared" is the best case for the edit, and "stands" the worst.
    """

    def __init__(self, evidence: Evidence, criteria: Criteria) -> None:
        self.evidence, self.items = evidence, evidence.items
        self.policy, self._criteria = criteria.policy, criteria
        # It has a method of its own, since a method may follow the items.
        self.method = method_of(self.policy)(self.policy, criteria.rule)
        self.has_rounds = criteria.has_rounds or bool(evidence.open_cases)
        self.ledger = Ledger.of((item.base.state, item.head.state) for item in self.items)
        self.harms: list[Inquiry] = []
        self.open_harms: Inquiry | None = None
        self.fixes: Inquiry | None = None
        self._histories: Counter[tuple[Round, ...]] = Counter()
        self._broken = self._unchecked = 0
        self._has_claims, self._measured, self._never_loaded = False, True, False
        for item in self.items:
            item.outcome = self.method.outcome(item.base, item.head)
            item.must_pass = criteria.must_pass(item.id, item.tags)
            if item.must_pass or item.outcome == "regression":
                self._count(item, 1)

    def record(self, item: Item, head: Side) -> None:
        """Gives an item a later result on head."""
        counts = self.ledger._asdict()
        counts[cell(item.base.state, item.head.state)] -= 1
        counts[cell(item.base.state, head.state)] += 1
        self.ledger = Ledger(**counts)
        self._count(item, -1)
        item.head, item.outcome = head, self.method.outcome(item.base, head)
        self._count(item, 1)
        self.method.update(item)

    def record_round(self, item: Item, result: Round) -> None:
        self._count(item, -1)
        item.rounds = (*item.rounds, result)
        self._count(item, 1)

    def find_claims(self) -> None:
        """Lists the suspects and the fixes among the results so far. Until then, any may exist."""
        evidence, level, given = self.evidence, Fraction(self.policy.alpha) / 2, not self.evidence.can_rerun
        self._has_claims = True
        if evidence.open_cases:
            self.open_harms = Inquiry(level).add(evidence.open_cases)
        if not self._criteria.bets:
            return
        # Added cases have a k of their own, so that they cannot dilute the old ones.
        self.harms = [
            Inquiry(level).add(self.items, given=given),
            Inquiry(level).add(evidence.new_cases, added=True),
        ]
        if self.policy.mode == "fix":
            self.fixes = Fixes(self._criteria.rule.alpha).add(self.items, given=given)
            if not evidence.held_out:
                self.fixes.add(evidence.new_cases, added=True)
        if evidence.neighbour:  # One that did not load before either has no requests for the edit to take.
            return
        items = [*self.items, *evidence.new_cases]
        self._measured = any(
            has_a_pass(side) for item in items for side in (item.base, item.head, item.base_again)
        )
        # A trigger case that passes without a load is one that wants none.
        heads = [item.head for item in items if "trigger" not in item.tags or item.head.state != "pass"]
        stayed_out = any(head.loaded is False for head in heads)
        self._never_loaded = stayed_out and not any(item.head.loaded for item in items)

    @property
    def inquiries(self) -> list[Inquiry]:
        return [each for each in chain(self.harms, (self.open_harms, self.fixes)) if each]

    @property
    def rounds_needed(self) -> int:
        """The rounds in a row in which a regression must recur. A bet has no such number."""
        if self.policy.mode == "no-harm" and not self._criteria.bets:
            return rounds_needed(self.ledger.worst.regressions, Fraction(self.policy.alpha))
        return int(self.policy.confirm_regressions)

    def first_rounds(self, pending: Fate) -> Rounds:
        return self._recurrences(1, pending) if self.policy.confirm_regressions else Counter()

    def harm_fates(self, pending: Fate) -> Counter[Fate]:
        """Counts the suspects by their fate."""
        if not self._criteria.bets:
            return self._recurrences(self.rounds_needed, pending)
        return self._fates(self.harms, pending)

    def verdict(self, pending: Fate) -> Verdict:
        return self.method.verdict(self.items, self.ledger, self.first_rounds(pending), pending)

    def check(self, verdict: Verdict, pending: Fate) -> Check:
        """Applies the mode, the open cases and `must_pass` to a verdict."""
        check = strict(verdict)
        if self.policy.seeks_harm:
            check = no_harm(verdict, self.ledger, self.harm_fates(pending), Fraction(self.policy.alpha))
        if self.policy.mode == "fix":
            fixes = self._fates([self.fixes] if self.fixes else [], _FOR_A_FIX.get(pending, pending))
            check = with_fix(check, verdict, fixes if self._has_room_to_fix else ())
        if check.ground in ("no_harm", "fix") and not self._measured:
            check = Check(Exit.UNDECIDED, "nothing_measured")
        elif check.ground in ("no_harm", "fix") and self._never_loaded:
            check = Check(Exit.UNDECIDED, "never_loaded")
        if self.evidence.open_cases:
            check = with_open_cases(check, self._fates([self.open_harms] if self.open_harms else [], pending))
        return guarded(check, self._broken > 0, self._unchecked > 0)

    def outlook(self, pending: Fate = "unknown") -> Exit:
        """Gives the check if nothing more were asked. Only UNDECIDED can still change."""
        return self.check(self.verdict(pending), pending).exit_code

    @property
    def settled(self) -> bool:
        return self.outlook() != Exit.UNDECIDED

    @cached_property
    def _has_room_to_fix(self) -> bool:
        return bool(self.evidence.new_cases) or not all(passes_all(item.base) for item in self.items)

    def _fates(self, inquiries: Sequence[Inquiry], pending: Fate) -> Counter[Fate]:
        if not self._has_claims:
            return Counter([pending])
        fates = sum((inquiry.fates() for inquiry in inquiries), Counter[Fate]())
        waiting = fates.pop("pending", 0)
        return fates + Counter({pending: waiting})

    def _recurrences(self, needed: int, pending: Fate) -> Counter[Fate]:
        fates: Counter[Fate] = Counter()
        for history, count in self._histories.items():
            fates[fate(history, needed, pending)] += count
        return +fates

    def _count(self, item: Item, sign: int) -> None:
        if item.outcome == "regression":
            self._histories[item.rounds] += sign
        if item.must_pass:
            self._broken += sign * item.broken
            self._unchecked += sign * (item.outcome == "unknown")
