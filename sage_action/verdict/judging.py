"""Applies the policy to evidence. This is the one place where a comparison is made."""

from collections import Counter, defaultdict
from fractions import Fraction
from statistics import fmean

from sage_action.errors import Exit
from sage_action.gate.check import Check, harms, unseen_share
from sage_action.gate.decision import certainty
from sage_action.gate.interval import FEWEST_ITEMS, Interval, gain_interval
from sage_action.gate.ledger import State
from sage_action.gate.recurrence import Round, fate
from sage_action.report import Comparison, Counts, Evidence, Harm, Item, Shift, Tag
from sage_action.verdict.claims import has_a_pass
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.findings import FIRMEST_FIRST, findings
from sage_action.verdict.standing import Standing

_IDENTICAL = "Every recorded output is identical on both sides. The runner may not be loading the skill."
_ALL_FAIL = (
    "Every item fails on both sides. Check the grader and the agent's setup, then run without the store."
)
_KNOWN_FAIL = _ALL_FAIL.replace("Every item", "Every item with a result")
_DOUBTS = (_IDENTICAL, _ALL_FAIL, _KNOWN_FAIL)

_ROUNDS: dict[tuple[State, State], Round] = {
    ("pass", "fail"): "recurred",
    ("unknown", "fail"): "unknown",
    ("unknown", "unknown"): "unknown",
}


def judge(evidence: Evidence) -> Comparison:
    """Works out everything that follows from the items. Given a comparison, it works that out again."""
    criteria, policy, items = Criteria.of(evidence), evidence.policy, evidence.items
    standing = Standing(evidence, criteria)
    standing.find_claims()
    if standing.has_rounds:
        _settle_rounds(standing)
    decision = criteria.method.decide(items, standing.ledger, standing.first_rounds("stands"))
    check = standing.check(decision.verdict, "stands")
    exit_code = Exit.PASSED if policy.mode == "report" or evidence.waived else check.exit_code
    outcomes: Counter[str] = Counter(item.outcome for item in items)
    counts = Counts(*(outcomes[name] for name in ("win", "regression", "both_pass", "both_fail", "unknown")))
    conditions = (decision.gain.holds, decision.evidence.holds, decision.cap.holds)
    given = {name: getattr(evidence, name) for name in Evidence.__struct_fields__}
    given["warnings"] = [text for text in evidence.warnings if text not in _DOUBTS]
    given["warnings"] += _doubts(evidence.every_item)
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
        harm=_harm(standing, check) if policy.seeks_harm else None,
        awaits_rounds=policy.confirm_regressions
        and bool(evidence.usage)
        and conditions == (True, False, False),
        tags=_by_tag(items),
        region=criteria.method.region(standing.ledger, decision),
        interval=_interval(counts) if policy.scoring == "binary" else None,
        findings=findings(evidence),
        **given,
    )


def _settle_rounds(standing: Standing) -> None:
    """Gives each regression its fate. A shard cannot know how many rounds are needed, and may have run more."""
    needed = standing.rounds_needed
    for item in standing.items:
        item.rounds = item.rounds[:needed]
        item.fate = fate(item.rounds, needed) if item.outcome == "regression" else None
    for inquiry in standing.inquiries:
        for _, claim in inquiry.claims:
            claim.fate = inquiry.fate(claim)
    for item in {id(item): item for inquiry in standing.inquiries for item, _ in inquiry.claims}.values():
        fates = {claim.fate for claim in item.claims}
        item.confirmed = True if "stands" in fates else None
        if fates == {"cleared"}:
            item.confirmed = False
        if suspicions := [claim for claim in item.claims if not claim.fix]:
            gravest = min(suspicions, key=lambda claim: FIRMEST_FIRST.index(claim.fate))
            item.fate = gravest.fate
            if not standing.policy.confirm_regressions:
                item.rounds = tuple(_ROUNDS.get(states, "cleared") for states in gravest.rounds)


def _interval(counts: Counts) -> Interval | None:
    items = counts.wins + counts.regressions + counts.both_pass + counts.both_fail
    if counts.unknown or items < FEWEST_ITEMS:
        return None
    return gain_interval(counts.wins, counts.regressions, items)


def _harm(standing: Standing, check: Check) -> Harm:
    ledger, alpha = standing.ledger, Fraction(standing.policy.alpha)
    was_settled = standing.evidence.can_rerun and bool(standing.harms) and check.ground != "regression"
    fates = standing.harm_fates("unknown" if was_settled else "stands")
    unchecked = sum(inquiry.unchecked for inquiry in standing.harms)
    return Harm(
        no_net_harm=certainty(not harms(ledger.worst, alpha), not harms(ledger.hopeful(), alpha)),
        all_cleared=certainty(fates["cleared"] + unchecked == fates.total(), not fates["stands"]),
        unchecked=unchecked or ledger.may_regress,
        unseen_share=unseen_share(ledger.surely_mastered, float(alpha)),
    )


def _by_tag(items: list[Item]) -> list[Tag]:
    """Sums up passes and scores by tag, since a rising total can hide one category's collapse."""
    groups: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.outcome != "unknown":
            for name in item.tags:
                groups[name].append(item)
    is_scored = bool(groups) and any(item.base.has_own_score or item.head.has_own_score for item in items)
    tags = [_tag(name, group, is_scored) for name, group in groups.items()]
    return sorted(tags, key=lambda tag: (not tag.collapsed, _gain(tag), tag.name))


def _tag(name: str, group: list[Item], is_scored: bool) -> Tag:
    base = sum(item.base.state == "pass" for item in group)
    head = sum(item.head.state == "pass" for item in group)
    tag = Tag(name, len(group), base, head, collapsed=False)
    tag.collapsed = tag.has_lost_half
    means = ((item.base.mean, item.head.mean) for item in group if is_scored)
    if pairs := [(old, new) for old, new in means if old is not None and new is not None]:
        tag.scores = Shift(fmean(old for old, _ in pairs), fmean(new for _, new in pairs))
        fallen = sum(new < old for old, new in pairs)
        tag.collapsed |= fallen >= 2 and tag.scores.after <= 0.75 * tag.scores.before
    return tag


def _gain(tag: Tag) -> float:
    return tag.items * (tag.scores.after - tag.scores.before) if tag.scores else tag.head - tag.base


def _doubts(items: list[Item]) -> list[str]:
    """Looks for signs that the suite did not measure the edit."""
    known = [item for item in items if item.outcome != "unknown"]
    doubts = []
    answered = any(item.base.output and "trigger" not in item.tags for item in known)
    if answered and not any(_differs(item) or item.head.loaded for item in items):
        doubts.append(_IDENTICAL)
    if known and not any(map(_ever_passes, items)):
        doubts.append(_ALL_FAIL if len(known) == len(items) else _KNOWN_FAIL)
    return doubts


def _ever_passes(item: Item) -> bool:
    in_rounds = any("pass" in states for claim in item.claims for states in claim.rounds)
    at_first = any(map(has_a_pass, (item.base, item.head, item.base_again)))
    return in_rounds or at_first or item.outcome not in ("both_fail", "unknown")


def _differs(item: Item) -> bool:
    base, head = item.base, item.head
    if item.confirmed:
        return True
    if item.outcome == "unknown":
        return not base.unasked and not head.unasked and base.output != head.output
    same = (base.output, base.activity, base.assertions) == (head.output, head.activity, head.assertions)
    return not same or item.outcome in ("win", "regression")
