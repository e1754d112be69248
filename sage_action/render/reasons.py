"""Says why one comparison passes or does not, and what to do about it."""

from sage_action.errors import Exit
from sage_action.gate.advice import Advice, Change
from sage_action.gate.decision import Reason
from sage_action.render import items
from sage_action.render.labels import filled, labels
from sage_action.render.numbers import count, exact
from sage_action.render.text import named
from sage_action.report import Comparison

_BRIEF = {
    "worse": "breaks more than it fixes",
    "broke_too_much": "breaks too much",
    "too_little_evidence": "could be luck",
    "no_change": "no net gain",
    "must_pass": "breaks an item that must pass",
    "no_harm": "no reproducible regression found",
    "net_harm": "does net harm",
    "regression": "a regression stands",
}


def brief_reason(comparison: Comparison) -> str:
    """Gives a few words for a table."""
    check = comparison.check
    if check.exit_code == Exit.UNDECIDED:
        return "undecided"
    return _BRIEF.get(check.ground) or _BRIEF.get(_why_abstain(comparison) or "", "a clear gain")


def _why_abstain(comparison: Comparison) -> Reason | None:
    return "too_little_evidence" if comparison.awaits_rounds else comparison.decision.reason


def reason(comparison: Comparison) -> str:
    return _finding(comparison) + _not_loading(comparison)


def _not_loading(comparison: Comparison) -> str:
    """Gives a further sentence, if the skill no longer loads on items that the edit broke."""
    harmed = [item for item in comparison.items if item.harmed]
    unloaded = sum(item.stopped_loading for item in harmed)
    if not unloaded:
        return ""
    if unloaded < len(harmed):
        return f" In {unloaded:,} of the {len(harmed):,} broken items, the skill no longer loads."
    return f" In {'every' if unloaded > 1 else 'the'} broken item, the skill no longer loads."


def _finding(comparison: Comparison) -> str:
    ground, ledger = comparison.check.ground, comparison.ledger
    if ground != "verdict":
        return _must_pass(comparison) if ground == "must_pass" else _no_harm(comparison)
    if comparison.verdict == "undecided":
        return f"{_effect(comparison)}, but the verdict depends on {_unknown(comparison)}."
    if comparison.stopped_early:
        return _stopped(comparison)
    if comparison.verdict == "commit":
        strict = comparison.decision.evidence.threshold <= 0.1
        finding = ", a gain that is unlikely to be luck" if strict else ", which meets the policy"
        if comparison.delta <= 0:
            finding = (
                ". The anytime test had already passed on the first items, before most of that harm showed"
            )
    else:
        finding = _fault(comparison)
    regardless = f", whatever happens on the {_unknown(comparison)}" if ledger.unknown else ""
    return f"{_effect(comparison)}{finding}{regardless}."


def _unknown(comparison: Comparison) -> str:
    unknown = comparison.ledger.unknown
    return f"{count(unknown, 'item')} with no result" if unknown else "a fresh round with no result"


def _must_pass(comparison: Comparison) -> str:
    critical = [item for item in comparison.items if item.must_pass]
    if ids := [item.id for item in critical if item.broken]:
        return f"the edit breaks {named(ids)}, which must pass whatever the totals say."
    return f"there is no result for {named([i.id for i in critical if i.outcome == 'unknown'])}, which must pass."


def _no_harm(comparison: Comparison) -> str:
    ground, regressions = comparison.check.ground, len(items.regressions(comparison))
    if ground == "net_harm":
        return f"{_effect(comparison)}, which is more harm than luck explains."
    if ground == "nothing_measured":
        return "nothing passes on either side, so the suite could not have shown any harm."
    if ground == "possible_harm":
        return f"a regression cannot be ruled out, because of {_unknown(comparison)}."
    if ground == "no_harm":
        if not regressions:
            return f"no reproducible regression found; {_effect(comparison)}."
        return f"no reproducible regression found; {count(regressions, 'item')} failed at first, but that did not recur."
    standing = items.standing_regressions(comparison)
    standing = [item for item in standing if item.fate == "stands"] or standing
    ids, rounds = named([item.id for item in standing]), max((item.rounds for item in standing), key=len)
    if not rounds:
        return f"the edit breaks {ids}. These results cannot be run again, so every regression stands."
    recurred = count(rounds.count("recurred"), "fresh round")
    return f"the edit breaks {ids}, and did so again in {recurred} out of {len(rounds)}."


def _stopped(comparison: Comparison) -> str:
    """Says what was proved, since the counts so far are only lower bounds."""
    ledger, decision = comparison.ledger, comparison.decision
    if comparison.verdict == "commit":
        proved = f"the edit fixes at least {count(ledger.wins, 'item')} and cannot break too many"
    elif decision.cap.holds is False:
        proved = f"the edit breaks at least {ledger.regressions:,}{_over_cap(comparison)}"
    else:
        proved = "the edit cannot reach enough wins to rule out luck"
    return f"{proved}, so the run stopped early with {count(ledger.unknown, 'item')} left open."


def _effect(comparison: Comparison) -> str:
    wins, regressions = comparison.ledger.wins, comparison.ledger.regressions
    words = labels(comparison)
    return words.effect.format(
        wins=count(wins, words.unit) if wins else f"no {words.unit}",
        regressions=f"{regressions:,}" if regressions else "none",
    )


def _fault(comparison: Comparison) -> str:
    decision = comparison.decision
    if decision.reason == "worse":
        return f", {labels(comparison).worse}"
    if decision.reason == "no_change":
        return ", so there is no net gain"
    if _why_abstain(comparison) == "too_little_evidence":
        among = " in this batch" if comparison.rivals > 1 else ""
        if comparison.policy.spend_alpha and comparison.attempt:
            among = f" on attempt {comparison.attempt:,}"
        return f", which is too little evidence to rule out luck{among}"
    if decision.cap.holds is False:
        return _over_cap(comparison)
    return f", and under this policy each broken item cancels {exact(float(comparison.policy.lam))} fixes"


def _over_cap(comparison: Comparison) -> str:
    decision = comparison.decision
    recurred = filled("{counted:,} recurred, and ", comparison) if decision.excused else ""
    percent = exact(round(100 * decision.cap.threshold, 9))
    return filled(labels(comparison).over_cap, comparison, recurred=recurred, percent=percent)


def what_to_do(comparison: Comparison) -> str:
    first = "Check the skill's description, which decides when it loads. " if _not_loading(comparison) else ""
    return first + _advice(comparison)


def _advice(comparison: Comparison) -> str:
    check, advice, ledger = comparison.check, comparison.decision.advice, comparison.ledger
    if check.ground == "nothing_measured":
        return "Check the grader and the agent's set-up, and run without the store. Or add a case that base passes."
    if check.exit_code == Exit.UNDECIDED:
        return "Fix what left items without a result, then run again."
    if comparison.harm and check.ground == "no_harm":
        return (
            f"Review the edit as usual. {_unseen(comparison.decision.mastered, comparison.harm.unseen_share)}"
        )
    if check.ground != "verdict":
        return "Change the edit so that what passed before passes again."
    if comparison.verdict == "commit":
        regressions = count(ledger.regressions, "regression").removeprefix("1 ")
        return f"Look at the {regressions}, then merge." if ledger.regressions else "Merge when ready."
    if comparison.awaits_rounds:
        return (
            "The edit needs more wins or fewer regressions. Once it has those, the regressions are run again."
        )
    if advice is None:
        more = comparison.decision.reason in ("too_little_evidence", "no_change")
        return "The edit needs to improve more items." if more else "The edit needs fewer regressions."
    if not advice.changes:
        return _suite_too_easy(advice, exactly=not ledger.unknown)
    if comparison.stopped_early and comparison.decision.cap.holds is not False:
        return "Improve the edit, or run without 'stop_early' to see the whole ledger."
    hope = ", even if every unknown item turns out well" if ledger.unknown else ""
    simplest_first = sorted(
        advice.changes, key=lambda change: bool(change.more_wins and change.fewer_regressions)
    )
    return f"The edit needs {', or '.join(map(_change, simplest_first))}{hope}."


def _unseen(mastered: int, share: float) -> str:
    if not mastered:
        return "The base passes no item, so this check could not have seen any breakage."
    return f"With {count(mastered, 'passing item')} to check, breakage of up to {share:.1%} of such inputs could go unseen."


def _suite_too_easy(advice: Advice, exactly: bool) -> str:
    fails = f"{'only' if exactly else 'at most'} {count(advice.base_failures, 'item')}"
    return (
        f"The base fails {fails if advice.base_failures else 'no item'}, so no edit can commit: that takes at least "
        f"{count(advice.clean_wins, 'win')}. Add cases that the base fails, or set 'mode: no-harm'."
    )


def _change(change: Change) -> str:
    wins = [count(change.more_wins, "more win")] if change.more_wins else []
    fixes = [f"{count(change.fewer_regressions, 'regression')} fewer"] if change.fewer_regressions else []
    return " plus ".join(fixes + wins)
