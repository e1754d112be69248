"""Sets out an item's input and both of its outputs as plain lines, for the comment and the terminal."""

from textwrap import wrap

from sage_action.render import activity
from sage_action.render.text import FIELD, GAP, LINES, clip, labelled, one_line, visible, without_middle
from sage_action.report import Item, Side
from sage_action.report.excerpts import excerpts, line_excerpts, squeezed
from sage_action.results import CUT

_WIDTH = 76
_ENTRIES = 5


def evidence(item: Item) -> list[str]:
    base, head = _outputs(item)
    fields = [
        ("input", _lines(item.input)),
        ("expected", _lines(item.expected)),
        *_side("base", item.base, base),
        *_side("head", item.head, head),
        ("note", _lines(likeness(item) or None)),
        ("reason", _lines(item.head.reason)),
    ]
    return [line for label, lines in fields for line in labelled(label, lines)]


def likeness(item: Item) -> str:
    """Explains a change of outcome whose two outputs look the same."""
    base, head = item.base.output, item.head.output
    if not (base and head and (item.broken or item.outcome == "win")) or squeezed(base) != squeezed(head):
        return ""
    if base != head:
        return "The outputs differ only in white space."
    return (
        "The parts that were kept of the outputs are the same."
        if CUT.search(base)
        else "The outputs are the same."
    )


def _outputs(item: Item) -> tuple[list[str], list[str]]:
    """Shortens both outputs around their difference, first by characters and then by lines."""
    base, head = item.base.output, item.head.output
    if not (base and head):
        return _lines(base), _lines(head)
    unmarked = CUT.sub(GAP, base), CUT.sub(GAP, head)
    if squeezed(unmarked[0]) != squeezed(unmarked[1]):  # Otherwise only the marks tell them apart.
        base, head = unmarked
    base, head = excerpts(base, head, FIELD, lambda _: GAP)
    return line_excerpts(_wrapped(base), _wrapped(head), LINES, GAP)


def _side(name: str, side: Side, reply: list[str]) -> list[tuple[str, list[str]]]:
    if side.activity is None:
        return [(name, reply)]
    return [
        (name, wrap(activity.summary(side), _WIDTH) or [""]),
        *((f"  {label}", _entries(entries)) for label, entries in activity.lists(side.activity).items()),
        ("  reply", reply),
    ]


def _entries(entries: tuple[str, ...]) -> list[str]:
    return [one_line(entry, _WIDTH - 4) for entry in activity.first(entries, _ENTRIES)]


def _lines(text: str | None) -> list[str]:
    if text is None:
        return []
    return without_middle(_wrapped(clip(text, FIELD)))


def _wrapped(text: str) -> list[str]:
    whole = visible(text).rstrip("\n").split("\n") if text.strip() else ["(empty)"]
    return [part for line in whole for part in wrap(line, _WIDTH, tabsize=4) or [""]]
