"""Applies the policy to evidence. This is the one place where a comparison is made."""

from collections import Counter, defaultdict
from fractions import Fraction

from sage_action.errors import Exit
from sage_action.gate.check import harms, unseen_share
from sage_action.gate.decision import certainty
from sage_action.gate.ledger import State
from sage_action.gate.recurrence import Round, fate
from sage_action.report import Comparison, Counts, Evidence, Harm, Item, Tag
from sage_action.verdict.criteria import Criteria, Standing

_IDENTICAL = "Every recorded output is identical on both sides. The runner may not be loading the skill."
_ALL_FAIL = (
    "Every item fails on both sides. Check the grader and the agent's setup, then run without the store."
)


_ROUNDS: dict[tuple[State, State], Round] = {
    ("pass", "fail"): "recurred",
    ("unknown", "fail"): "unknown",
    ("unknown", "unknown"): "unknown",
}


def judge(evidence: Evidence) -> Comparison:
    """Works out everything that follows from the items. Given a comparison, it works that out again."""
    criteria, policy, items = Criteria.of(evidence), evidence.policy, evidence.items
    standing = Standing(items, criteria)
    standing.find_suspects()
    if criteria.has_rounds:
        _settle_rounds(standing)
    decision = criteria.method.decide(items, standing.ledger, standing.first_rounds("stands"))
    check = standing.check(decision.verdict, "stands")
    exit_code = Exit.PASSED if policy.mode == "report" or evidence.waived else check.exit_code
    outcomes: Counter[str] = Counter(item.outcome for item in items)
    counts = Counts(*(outcomes[name] for name in ("win", "regression", "both_pass", "both_fail", "unknown")))
    conditions = (decision.gain.holds, decision.evidence.holds, decision.cap.holds)
    given = {name: getattr(evidence, name) for name in Evidence.__struct_fields__}
    given["warnings"] = [text for text in evidence.warnings if text not in (_IDENTICAL, _ALL_FAIL)]
    given["warnings"] += _doubts(items, counts)
    return Comparison(
        verdict=decision.verdict,
        passed=exit_code == Exit.PASSED,
        exit_code=exit_code,
        ledger=counts,
        delta=decision.gain.value,
        rho=decision.cap.value,
        p_value=decision.evidence.value,
        decision=decision,
        check=check,
        noise=criteria.method.own_noise(items),
        harm=_harm(standing) if policy.mode == "no-harm" else None,
        awaits_rounds=policy.confirm_regressions
        and bool(evidence.usage)
        and conditions == (True, False, False),
        tags=_by_tag(items),
        region=criteria.method.region(standing.ledger, decision),
        **given,
    )


def _settle_rounds(standing: Standing) -> None:
    """Gives each regression its fate. A shard cannot know how many rounds are needed, and may have run more."""
    needed = standing.rounds_needed
    for item in standing.items:
        item.rounds = item.rounds[:needed]
        item.fate = fate(item.rounds, needed) if item.outcome == "regression" else None
    if suspicions := standing.suspicions:
        for item, claim in suspicions.claims:
            item.fate = claim.fate = suspicions.fate(claim)
            if not standing.policy.confirm_regressions:
                item.rounds = tuple(_ROUNDS.get(states, "cleared") for states in claim.rounds)


def _harm(standing: Standing) -> Harm:
    ledger, alpha = standing.ledger, Fraction(standing.policy.alpha)
    fates = standing.harm_fates("stands")
    unchecked = standing.suspicions.unchecked if standing.suspicions else 0
    return Harm(
        no_net_harm=certainty(not harms(ledger.worst, alpha), not harms(ledger.hopeful(), alpha)),
        all_cleared=certainty(fates["cleared"] + unchecked == fates.total(), not fates["stands"]),
        unchecked=unchecked or ledger.may_regress,
        unseen_share=unseen_share(ledger.surely_mastered, float(alpha)),
    )


def _by_tag(items: list[Item]) -> list[Tag]:
    """Counts passes by tag, since a rising total can hide one category's collapse."""
    groups: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.outcome != "unknown":
            for name in item.tags:
                groups[name].append(item)
    tags = []
    for name, group in groups.items():
        base = sum(item.base.state == "pass" for item in group)
        head = sum(item.head.state == "pass" for item in group)
        tags.append(Tag(name, len(group), base, head, collapsed=base - head >= 2 and 2 * head <= base))
    return sorted(tags, key=lambda tag: (not tag.collapsed, tag.head - tag.base, tag.name))


def _doubts(items: list[Item], counts: Counts) -> list[str]:
    """Looks for signs that the suite did not measure the edit."""
    doubts = []
    known = len(items) - counts.unknown
    if known and not counts.wins and not counts.regressions:
        outputs = [
            (item.base.output, item.head.output)
            for item in items
            if item.outcome != "unknown" and "trigger" not in item.tags
        ]
        if any(old for old, _ in outputs) and all(old == new for old, new in outputs):
            doubts.append(_IDENTICAL)
    if known and counts.both_fail == known:
        doubts.append(_ALL_FAIL)
    return doubts
