"""A policy as it applies to one comparison, and where that comparison stands while results come in."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from sage_action.config.policy import Policy
from sage_action.errors import ConfigError, Exit
from sage_action.gate.check import Check, guarded, no_harm, strict
from sage_action.gate.decision import certainty
from sage_action.gate.ledger import Ledger, cell
from sage_action.gate.recurrence import Fate, Round, fate, rounds_needed
from sage_action.gate.rule import Verdict
from sage_action.report import Evidence, Item, Side
from sage_action.verdict.claims import Suspicions
from sage_action.verdict.methods import Rounds, method_of

PERFECT = Side("pass", 1, 1)


class Criteria:
    """What one comparison must show: the policy, with its share of α."""

    def __init__(self, policy: Policy, attempt: int | None = None, rivals: int = 1, rules: int = 2) -> None:
        """Attempt k gets α/(k(k+1)), which sums to α. An α of 1 turns the test off, and stays so."""
        self.policy, self.attempt, self.rule = policy, attempt, policy.rule
        if self.rule.alpha != 1:
            k = attempt or 1
            divisor = rivals * k * (k + 1) if policy.spend_alpha else rivals
            self.rule = self.rule._replace(alpha=self.rule.alpha / divisor)
        self.method = method_of(policy)(policy, self.rule)
        self.bets = policy.mode == "no-harm" and rules > 1
        self.has_rounds = policy.mode == "no-harm" or policy.confirm_regressions
        self._must_pass = frozenset(map(str, policy.must_pass))

    @classmethod
    def of(cls, evidence: Evidence) -> "Criteria":
        return cls(evidence.policy, evidence.attempt, evidence.rivals, evidence.rules)

    def reachable(self, items: Sequence[Item]) -> bool | None:
        """Whether the base leaves room for enough wins. None where that depends on its unknown items."""
        outcomes = [self.method.outcome(item.base, PERFECT) for item in items]
        wins, needed = outcomes.count("win"), self.method.clean_wins
        return certainty(wins >= needed, wins + outcomes.count("unknown") >= needed)

    def must_pass(self, id: str, tags: tuple[str, ...]) -> bool:
        return id in self._must_pass or not self._must_pass.isdisjoint(tags)

    def require_must_pass(self, items: Sequence[Item]) -> None:
        """Refuses a name that matches no item, since it would protect nothing."""
        if not self._must_pass:
            return
        if missing := self._must_pass.difference(name for item in items for name in (item.id, *item.tags)):
            raise ConfigError(
                f"'must_pass' names '{min(missing)}', which is no id or tag of an item that ran.",
                f"Correct it, or set it only for the skill that has it. One id is '{items[0].id}'.",
            )


class Standing:
    """The counts that decide the check. Recording a result costs the same however many items there are.

    Where a method takes `pending`, that is the fate assumed for regressions whose rounds have not all been run.
    """

    def __init__(self, items: Sequence[Item], criteria: Criteria) -> None:
        self.items, self.policy, self.has_rounds = items, criteria.policy, criteria.has_rounds
        self.method = method_of(self.policy)(
            self.policy, criteria.rule
        )  # Its own, as it may follow the items.
        self.ledger = Ledger.of((item.base.state, item.head.state) for item in items)
        self._histories: Counter[tuple[Round, ...]] = Counter()
        self._broken = self._unchecked = 0
        self._bets = criteria.bets
        self.suspicions: Suspicions | None = None
        """None until base has had its second runs, since any of them may show a suspect."""
        for item in items:
            item.outcome = self.method.outcome(item.base, item.head)
            item.must_pass = criteria.must_pass(item.id, item.tags)
            if item.must_pass or item.outcome == "regression":
                self._count(item, 1)

    def record(self, item: Item, head: Side) -> None:
        """Gives an item that had no result on head this one."""
        old, new = cell(item.base.state, item.head.state), cell(item.base.state, head.state)
        self.ledger = self.ledger._replace(
            **{old: getattr(self.ledger, old) - 1, new: getattr(self.ledger, new) + 1}
        )
        self._count(item, -1)
        item.head, item.outcome = head, self.method.outcome(item.base, head)
        self._count(item, 1)
        self.method.update(item)

    def record_round(self, item: Item, result: Round) -> None:
        self._count(item, -1)
        item.rounds = (*item.rounds, result)
        self._count(item, 1)

    def find_suspects(self) -> None:
        if self._bets:
            self.suspicions = Suspicions(self.items, Fraction(self.policy.alpha) / 2)

    @property
    def rounds_needed(self) -> int:
        """The most fresh rounds that a regression can need."""
        if self.policy.mode == "no-harm" and not self._bets:
            return rounds_needed(self.ledger.worst.regressions, Fraction(self.policy.alpha))
        return int(self.policy.confirm_regressions)

    def fates(self, needed: int, pending: Fate) -> Counter[Fate]:
        """Counts the regressions by what their first `needed` rounds show."""
        fates: Counter[Fate] = Counter()
        for history, count in self._histories.items():
            fates[fate(history, needed, pending)] += count
        return +fates

    def first_rounds(self, pending: Fate) -> Rounds:
        return self.fates(1, pending) if self.policy.confirm_regressions else Counter()

    def harm_fates(self, pending: Fate) -> Counter[Fate]:
        """Counts the suspects of `no-harm` by their fate."""
        if not self._bets:
            return self.fates(self.rounds_needed, pending)
        if self.suspicions is None:
            may_hide_one = self.ledger.regressions + self.ledger.both_fail + self.ledger.fail_unknown
            return +Counter({pending: may_hide_one})
        fates = self.suspicions.fates()
        waiting = fates.pop("pending", 0)
        fates[pending] += waiting
        fates["unknown"] += self.suspicions.unchecked
        return +fates

    def check(self, verdict: Verdict, pending: Fate) -> Check:
        """Applies the mode and `must_pass` to a verdict."""
        check = strict(verdict)
        if self.policy.mode == "no-harm":
            check = no_harm(verdict, self.ledger, self.harm_fates(pending), Fraction(self.policy.alpha))
            if self._bets and check.ground == "no_harm" and not self.ledger.has_a_pass:
                check = Check(Exit.UNDECIDED, "nothing_measured")
        return guarded(check, self._broken > 0, self._unchecked > 0)

    def outlook(self, pending: Fate = "unknown") -> Exit:
        """Gives the check if nothing more were asked. Only UNDECIDED can still change."""
        return self.check(self.verdict(pending), pending).exit_code

    def verdict(self, pending: Fate) -> Verdict:
        return self.method.verdict(self.items, self.ledger, self.first_rounds(pending), pending)

    @property
    def settled(self) -> bool:
        return self.outlook() != Exit.UNDECIDED

    def _count(self, item: Item, sign: int) -> None:
        if item.outcome == "regression":
            self._histories[item.rounds] += sign
        if item.must_pass:
            self._broken += sign * item.broken
            self._unchecked += sign * (item.outcome == "unknown")
