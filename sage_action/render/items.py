"""Chooses which items a reader sees first, and what is shown of each."""

from textwrap import wrap
from typing import NamedTuple

from sage_action.errors import Exit
from sage_action.gate.ledger import Outcome
from sage_action.render import activity, claims
from sage_action.render.numbers import count
from sage_action.render.text import clip, one_line, visible
from sage_action.report import Comparison, Item, Side

_FIELD = 600
_LINES = 12
_WIDTH = 76
_ENTRIES = 5
_ON_EDITED = {"pass": "passes", "fail": "fails", "unknown": "has no result on"}


class Gap(NamedTuple):
    """Holds the items that lack a result for one reason."""

    side: str
    reason: str
    ids: list[str]


def gravest_first(comparisons: list[Comparison]) -> list[Comparison]:
    order = (Exit.BLOCKED, Exit.UNDECIDED, Exit.PASSED)
    return sorted(
        comparisons, key=lambda c: (c.passed, order.index(c.check.exit_code), -len(c.findings.to_repair))
    )


def having(comparison: Comparison, outcome: Outcome) -> list[Item]:
    return [item for item in comparison.items if item.outcome == outcome]


def regressions(comparison: Comparison) -> list[Item]:
    """Lists the regressions and the other suspects, worst first."""
    suspects = {suspect.id for suspect in comparison.findings.suspects}
    found = [item for item in comparison.items if item.outcome == "regression" or item.id in suspects]
    found += (item for item in comparison.new_cases + comparison.open_cases if item.id in suspects)
    return sorted(found, key=lambda item: item.mildness)


def fixed(comparison: Comparison) -> list[Item]:
    """Lists the items with a confirmed fix."""
    ids = {fix.id for fix in claims.having(comparison.findings.fixes, "stands")}
    return [item for item in comparison.every_item if item.id in ids]


def added_cases_count(comparison: Comparison) -> bool:
    """Whether an added case can change the check."""
    return comparison.policy.seeks_harm and comparison.rules > 1


def standing_regressions(comparison: Comparison) -> list[Item]:
    return [item for item in regressions(comparison) if item.fate in ("stands", "pending")]


def gaps(comparison: Comparison) -> list[Gap]:
    """Groups the unknown items by side and reason, commonest first."""
    groups: dict[tuple[str, str], list[str]] = {}
    added = comparison.new_cases if added_cases_count(comparison) else []
    for item in (*comparison.items, *added, *comparison.open_cases):
        for name, side in (("base", item.base), ("base", item.base_again), ("head", item.head)):
            if side and side.state == "unknown" and side.unasked != "stopped":
                groups.setdefault((name, side.reason or "No reason was recorded."), []).append(item.id)
    return sorted((Gap(*key, ids) for key, ids in groups.items()), key=lambda gap: -len(gap.ids))


class Remarks:
    """Says in brackets how an item's loading, repeats, score and fresh rounds went, where they tell something."""

    def __init__(self, comparison: Comparison) -> None:
        found = comparison.findings
        self._kinds = {item.id: "an added case" for item in comparison.new_cases if comparison.rules > 1}
        self._kinds |= {item.id: "an open case" for item in comparison.open_cases}
        self._suspicions = {each.id: claims.suspicion(each, comparison) for each in found.suspects}
        self._gains = {each.id: claims.gain(each, comparison) for each in found.fixes}

    def __call__(self, item: Item) -> str:
        parts = [self._kinds[item.id]] if item.id in self._kinds else []
        parts += _first_pass(item)
        parts += self._suspicions[item.id] if item.id in self._suspicions else _recurrence(item)
        parts += self._gains.get(item.id, ())
        if item.edited:
            parts.append(f"head {_ON_EDITED[item.edited.state]} the edited form")
        return f" ({'; '.join(parts)})" if parts else ""


def _first_pass(item: Item) -> list[str]:
    base, head, parts = item.base, item.head, []
    if item.stopped_loading:
        parts.append("the skill no longer loads")
    elif item.started_loading:
        parts.append("the skill now loads")
    if denied := [
        name for name, side in (("base", base), ("head", head)) if side.activity and side.activity.denied
    ]:
        parts.append(f"a tool was denied on {' and '.join(denied)}")
    if max(base.runs, head.runs) > 1:
        steady = all(side.passes in (0, side.runs) for side in (base, head))
        parts.append(
            f"passes {base.passes}/{base.runs} → {head.passes}/{head.runs}{'' if steady else ', flaky'}"
        )
    shares = tuple(side.passes / (side.runs or 1) for side in (base, head))
    if base.mean is not None and head.mean is not None and (base.mean, head.mean) != shares:
        parts.append(f"score {base.mean:.3g} → {head.mean:.3g}")
    if item.base_again and item.base_again.state == "pass":
        parts.append("base passed on a second run")
    return parts


def _recurrence(item: Item) -> list[str]:
    """Words the rounds of `confirm_regressions` and of old reports, which are no claims."""
    if not item.rounds:
        return []
    recurred = f"recurred in {item.rounds.count('recurred')} of {count(len(item.rounds), 'fresh round')}"
    ends = {"cleared": "did not recur reliably", "unknown": "the fresh rounds gave no result"}
    return [ends.get(item.fate or "", recurred)]


def evidence(item: Item) -> list[str]:
    """Gives labelled lines. Text never starts in the labels' column, so it cannot pose as another field."""
    fields = [
        ("input", _lines(item.input)),
        ("expected", _lines(item.expected)),
        *_side("base", item.base),
        *_side("head", item.head),
        ("reason", _lines(item.head.reason)),
    ]
    return [
        f"{label if number == 0 else '':<8} │ {line}".rstrip()
        for label, lines in fields
        for number, line in enumerate(lines)
    ]


def _side(name: str, side: Side) -> list[tuple[str, list[str]]]:
    if side.activity is None:
        return [(name, _lines(side.output))]
    return [
        (name, wrap(activity.summary(side), _WIDTH) or [""]),
        *((f"  {label}", _entries(entries)) for label, entries in activity.lists(side.activity).items()),
        ("  reply", _lines(side.output)),
    ]


def _entries(entries: tuple[str, ...]) -> list[str]:
    return [one_line(entry, _WIDTH - 4) for entry in activity.first(entries, _ENTRIES)]


def _lines(text: str | None) -> list[str]:
    if text is None:
        return []
    whole = visible(clip(text, _FIELD)).rstrip("\n").split("\n") if text else ["(empty)"]
    lines = [part for line in whole for part in wrap(line, _WIDTH, tabsize=4) or [""]]
    return lines if len(lines) <= _LINES else [*lines[: _LINES // 2], "[…]", *lines[-_LINES // 2 :]]
