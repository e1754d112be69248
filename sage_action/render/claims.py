"""Says what the fresh rounds showed about suspects and fixes."""

from sage_action.gate.betting import Fate
from sage_action.render.numbers import count
from sage_action.render.text import in_sentence, named, one_line, quoted
from sage_action.report import Comparison, Finding

_ASSERTION = 80


def having(findings: list[Finding], fate: Fate) -> list[Finding]:
    return [finding for finding in findings if finding.fate == fate]


def subjects(findings: list[Finding]) -> str:
    """Names the first few cases, or their assertions where the whole case is not in question."""
    return in_sentence(findings, _subject)


def _subject(finding: Finding) -> str:
    if finding.whole:
        return quoted(finding.id)
    if len(finding.assertions) == 1:
        return f"the assertion {assertions(finding)} of {quoted(finding.id)}"
    return f"{len(finding.assertions):,} assertions of {quoted(finding.id)}"


def assertions(finding: Finding) -> str:
    return named([one_line(name, _ASSERTION) for name in finding.assertions])


def share(findings: list[Finding], comparison: Comparison) -> str:
    """Counts the rounds that agreed with the claims, as in "4 of 4 fresh rounds"."""
    agreed, rounds = sum(each.agreed for each in findings), sum(each.rounds for each in findings)
    total = " in all" if len(findings) > 1 else ""
    return f"{agreed:,} of {count(rounds, round_name(comparison))}{total}"


def round_name(comparison: Comparison) -> str:
    return "fresh round" if comparison.can_rerun else "repeat"


def fix(comparison: Comparison) -> str:
    found = comparison.findings
    fixed = having(found.fixes, "stands")
    where = f" in the other {found.others:,}" if found.others else ""
    if not all(each.whole for each in fixed):
        where = f" in the rest of {'it' if len(fixed) == 1 else 'them'}{where and ' or'}{where}"
    return f"the edit fixes {subjects(fixed)}, in {share(fixed, comparison)}; no harm found{where}."


def no_fix(comparison: Comparison) -> str:
    fixes, suspects = comparison.findings.fixes, comparison.findings.suspects
    if not fixes:
        kind = "held-out case" if comparison.held_out else "case"
        text = f"the mode is 'fix', and no {kind} or assertion was seen to go from failing to passing."
    elif not (untested := having(fixes, "pending")):
        text = f"no fix is confirmed: the {round_name(comparison)}s showed no reliable gain on {subjects(fixes)}."
    elif comparison.can_rerun:
        text = f"no fix is confirmed: the rounds on {subjects(untested)} were not run to the end."
    else:
        text = f"no fix is confirmed: these results have too few repeats to confirm {subjects(untested)}."
    if broken := having(suspects, "stands"):
        return f"{text} The edit breaks {subjects(broken)}."
    if waiting := having(suspects, "pending"):
        return f"{text} Head also failed {subjects(waiting)}, which base passed."
    return text


def regression(suspects: list[Finding], comparison: Comparison, where: str = "") -> str:
    if broken := having(suspects, "stands"):
        again = "and did so again in" if comparison.can_rerun else "in"
        return f"{where}the edit breaks {subjects(broken)}, {again} {share(broken, comparison)}."
    waiting = having(suspects, "pending")
    if comparison.can_rerun:
        why = "No fresh round has cleared that."
    elif any(each.rounds for each in waiting):
        why = "These results cannot be run again, so a regression stands unless its repeats clear it."
    else:
        why = "These results cannot be run again, so every regression stands."
    return f"{where}the edit breaks {subjects(waiting)}. {why}"


def suspicion(finding: Finding, comparison: Comparison) -> list[str]:
    """Gives the parts of an item's remark."""
    verb = "loses" if finding.fate == "stands" else "lost at first:"
    parts = [f"{verb} {assertions(finding)}"] if finding.assertions else []
    if finding.fate == "cleared":
        return [*parts, "did not recur reliably"]
    if finding.fate == "unknown":
        return [*parts, f"the {round_name(comparison)}s gave no answer"]
    if finding.rounds:
        parts.append(f"{'recurred' if comparison.can_rerun else 'seen'} in {share([finding], comparison)}")
    elif comparison.can_rerun and comparison.check.ground not in ("regression", "open_regression"):
        parts.append("not run again, since the check was already settled")
    elif comparison.can_rerun:
        parts.append("not run again")
    return parts


def gain(finding: Finding, comparison: Comparison) -> list[str]:
    """Gives the parts of an item's remark."""
    if finding.fate != "stands":
        return ["not confirmed as a fix"] if finding.rounds else []
    met = f"now meets {assertions(finding)}" if finding.assertions else ""
    return [*filter(None, [met]), f"fix confirmed in {share([finding], comparison)}"]
