"""Words a comparison of two models on one skill, where nothing was edited and nothing is to be merged."""

from sage_action.errors import Exit
from sage_action.render.numbers import count
from sage_action.render.text import named, quoted
from sage_action.report import Comparison


def compares_models(comparison: Comparison) -> bool:
    return comparison.models.get("base") != comparison.models.get("head")


def reason(comparison: Comparison, brief: str) -> str:
    ledger, name = comparison.ledger, comparison.models.get("head")
    model = f"the model {quoted(name)}" if name else "head's model"
    unknown = f", with no result for {ledger.unknown:,}" if ledger.unknown else ""
    return f"{model} does worse on {count(ledger.regressions, 'item')} and better on {ledger.wins:,}{unknown} ({brief})."


def what_to_do(comparison: Comparison) -> str:
    if comparison.check.exit_code == Exit.UNDECIDED:
        return "Fix what left items without a result, then run 'eval' again."
    if broken := comparison.findings.to_repair:
        return f"Before you switch models, look at {named(broken)}."
    return "The new model broke nothing that this suite checks."
