"""Puts a comparison's conditions as questions, each with its figure beside its threshold."""

from collections.abc import Callable
from typing import NamedTuple

from sage_action.gate.decision import Condition, certainty
from sage_action.render import claims, items
from sage_action.render.changes import score_shift
from sage_action.render.labels import filled, labels
from sage_action.render.numbers import beside, count, delta_text, exact, p_text
from sage_action.report import Comparison, Harm

NAIVE = "A total-score gate would have merged this."
_BEYOND_LEDGER = (
    "The wins and regressions leave out single assertions, added or open cases, and fresh rounds."
)


class Question(NamedTuple):
    holds: bool | None
    text: str
    result: str
    needs: str


class Checklist(NamedTuple):
    title: str
    questions: list[Question]


def checklists(comparison: Comparison) -> list[Checklist]:
    """Lists the conditions. Those that decide the check come first."""
    found = [Checklist(f"SAGE verdict: {comparison.verdict}", _rule(comparison))]
    if comparison.harm and (comparison.verdict != "commit" or _is_overruled(comparison)):
        found.insert(0, _mode_checklist(comparison, comparison.harm))
    if comparison.check.ground == "open_regression":
        found = _overruling("Open-case check", _open_cases(comparison), found)
    elif comparison.open_cases:
        found[0].questions.append(_open_cases(comparison))
    if critical := [item for item in comparison.items if item.must_pass]:
        lost = sum(item.broken for item in critical)
        unknown = sum(item.outcome == "unknown" for item in critical)
        result = f"{lost:,} of {len(critical):,} broken" + (f", {unknown:,} unknown" if unknown else "")
        holds = certainty(not lost + unknown, not lost)
        question = Question(holds, "Are the must-pass items intact?", result, "none")
        if comparison.check.ground == "must_pass":
            return _overruling("Must-pass check", question, found)
        found[0].questions.append(question)
    return found


def _is_overruled(comparison: Comparison) -> bool:
    """Whether the mode keeps a commit from passing, since the scores do not bear it out."""
    return comparison.check.ground not in ("verdict", "must_pass", "open_regression")


def _overruling(title: str, question: Question, others: list[Checklist]) -> list[Checklist]:
    """Puts first a condition that decides the check whatever the others say."""
    overruled = (each._replace(title=f"{each.title}, apart from the {title.lower()}") for each in others)
    return [Checklist(title, [question]), *overruled]


def remarks(comparison: Comparison) -> list[str]:
    """Says what the ledger leaves out, whether a total-score gate would be fooled, and how many versions were tried."""
    found = [_BEYOND_LEDGER] if comparison.findings.beyond_ledger else []
    if comparison.decision.naive == "commit" and comparison.check.exit_code:
        found.append(NAIVE)
    if (comparison.attempts or 1) != 1:
        effect = "Each try raises the chance of a lucky pass."
        if comparison.policy.spend_alpha:
            effect = f"This is number {comparison.attempt}, and each must clear a higher bar than the last."
        found.append(f"This pull request has tried {comparison.attempts:,} versions of the skill. {effect}")
    return found


def _rule(comparison: Comparison) -> list[Question]:
    decision, policy = comparison.decision, comparison.policy
    gain, evidence, cap = decision.gain, decision.evidence, decision.cap
    weight = "" if policy.lam == 1 else f" (λ = {exact(float(policy.lam))})"
    words, share = labels(comparison), ""
    if cap.low == cap.high:
        share = filled(words.cap_result, comparison, recurred=" recurred" if decision.excused else "")
    if comparison.noise:
        share += f"; noise alone gives {comparison.noise.rho:.3f}"
    delta, p = _equals("Δ", _range(gain, delta_text)) + weight, _equals("p", p_value(comparison))
    bound = "at most" if words.p_may_equal else "below"
    limit = f"at most {exact(cap.threshold)}{filled(words.cap_needs, comparison)}"
    return [
        Question(gain.holds, "Do the fixes outweigh the breaks?", delta, words.gain_needs),
        Question(evidence.holds, "Is the gain unlikely to be luck?", p, f"{bound} {_alpha(comparison)}"),
        Question(cap.holds, words.cap_question, _equals("ρ", rho(comparison)) + share, limit),
    ]


def _mode_checklist(comparison: Comparison, harm: Harm) -> Checklist:
    questions, ground = _no_harm(comparison, harm), comparison.check.ground
    if ground == "nothing_measured":
        questions.append(Question(None, "Did the suite test the skill?", "nothing passed", "a pass"))
    elif ground == "too_few_answers":
        questions.append(
            Question(None, "Did the suite test the skill?", "most cases lack an answer", "answers to half")
        )
    elif ground == "never_loaded":
        questions.append(Question(None, "Did the suite test the skill?", "it never loaded", "one load"))
    if harm.scores == "commit" and harm.mean_scores:
        questions = [
            Question(True, "Do the scores show a gain?", score_shift(comparison), "a gain beyond luck"),
            *questions[1:],
        ]
    if comparison.policy.mode != "fix" or "commit" in (comparison.verdict, harm.scores):
        return Checklist("No-harm check", questions)
    fixes = comparison.findings.fixes
    confirmed = len(claims.having(fixes, "stands"))
    holds = certainty(confirmed > 0, ground != "no_fix")
    result = f"{confirmed:,} of {count(len(fixes), 'candidate')}" if fixes else "no candidate"
    return Checklist("Fix check", [Question(holds, "Is a fix confirmed?", result, "at least 1"), *questions])


def _open_cases(comparison: Comparison) -> Question:
    fates = [item.fate for item in comparison.open_cases if item.fate not in (None, "cleared")]
    unknown = sum(item.outcome == "unknown" for item in comparison.open_cases)
    broken = fates.count("stands")
    doubts = len(fates) - broken + unknown
    result = f"{broken:,} broken" + (f", {doubts:,} open" if doubts else "")
    return Question(certainty(not broken + doubts, not broken), "Are the open cases intact?", result, "none")


def _no_harm(comparison: Comparison, harm: Harm) -> list[Question]:
    open_ids = {item.id for item in comparison.open_cases}
    regressions = [item for item in items.regressions(comparison) if item.id not in open_ids]
    standing = sum(item.fate in ("stands", "pending") for item in regressions)
    unknown = sum(item.fate == "unknown" for item in regressions)
    if not regressions or (harm.all_cleared and all(item.fate == "pending" for item in regressions)):
        remaining = "none to re-run"
    elif all(item.fate == "pending" for item in regressions):
        remaining = f"{standing:,} not re-run"
    else:
        remaining = f"{standing:,} of {len(regressions):,} remain" + (
            f", {unknown:,} unknown" if unknown else ""
        )
    changes = f"{count(comparison.ledger.wins, 'win')}, {count(comparison.ledger.regressions, 'regression')}"
    if harm.mean_scores:
        changes += f"; mean score {score_shift(comparison)}"
    checked = None if harm.unchecked else True
    return [
        Question(harm.no_net_harm, "Is it no worse overall?", changes, "no loss beyond luck"),
        Question(harm.all_cleared, "Does every regression vanish on a re-run?", remaining, "none"),
        Question(checked, "Was every passing item checked?", f"{harm.unchecked:,} unchecked", "none"),
    ]


def _alpha(comparison: Comparison) -> str:
    """Shows the threshold, which as a share of α may have endless decimals."""
    alpha = comparison.decision.evidence.threshold
    return exact(alpha) if alpha == float(comparison.policy.alpha) else beside(alpha, comparison.p_value)


def p_value(comparison: Comparison) -> str:
    evidence = comparison.decision.evidence
    if evidence.holds and evidence.low >= evidence.threshold and not labels(comparison).p_may_equal:
        return f"< {exact(evidence.threshold)}"  # Closer than a float can tell.
    return _range(evidence, lambda p: p_text(p, evidence.threshold))


def rho(comparison: Comparison) -> str:
    cap = comparison.decision.cap
    return _range(cap, lambda share: beside(share, cap.threshold) if share else "0")


def _range(condition: Condition, show: Callable[[float], str]) -> str:
    low, high = show(condition.low), show(condition.high)
    return low if low == high else f"{low.replace('<', 'under')} to {high}"


def _equals(symbol: str, value: str) -> str:
    return f"{symbol} {value}" if value.startswith("<") else f"{symbol} = {value}"
