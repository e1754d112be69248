"""Separates a reply's answer from the reasoning that some models print around it."""

import re

import msgspec

from sage_action.runners.calls import CallFailed

_TAGS = ("think", "thinking", "thought", "reasoning", "seed:think")
_BLOCKS = {f"<{tag}>": f"</{tag}>" for tag in _TAGS} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|start|>assistant<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
"""Each mark that opens reasoning, and the mark that closes it."""

_OPENING = "|".join(map(re.escape, _BLOCKS))
_CLOSING = "|".join(map(re.escape, _BLOCKS.values()))
_MARK = re.compile(
    rf"^[ \t]*```|(?<![`'\"])(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})(?![`'\"])",
    re.IGNORECASE | re.ASCII | re.MULTILINE,
)


def answer_in(text: str) -> str:
    """Gives the reply without its reasoning, or raises CallFailed if it holds no answer.

    Reasoning opens at the start of a line. A mark in a sentence, in a fenced block or in JSON is the answer's own.
    """
    if not text.strip():
        raise CallFailed("The reply is empty.")
    if _is_json(text):
        return text
    answer = _without_reasoning(text)
    if not answer.strip():
        raise CallFailed("The reply holds reasoning, but no answer.")
    return text if answer == text else answer.strip()


def names_a_mark(text: str) -> bool:
    return re.search(_OPENING, text, re.IGNORECASE) is not None


def _without_reasoning(text: str) -> str:
    kept: list[str] = []
    start = position = 0
    fenced = False
    mentioned = set()
    while mark := _MARK.search(text, position):
        before, position = text[position : mark.start()], mark.end()
        if mark.lastgroup is None:
            fenced = not fenced
        elif mark.lastgroup == "closing":
            # Many chat templates write the opening mark themselves, so the reply holds only the closing one.
            if not fenced and mark[0].lower() not in mentioned:
                kept, start = [], position
        elif fenced or not _starts_line(before, first=mark.start() - len(before) == start):
            mentioned.add(_BLOCKS[mark[0].lower()])
        else:
            closing = re.compile(re.escape(_BLOCKS[mark[0].lower()]), re.IGNORECASE).search(text, position)
            if closing is None:
                raise CallFailed("The reply was interrupted in the middle of its reasoning.")
            kept.append(text[start : mark.start()])
            start = position = closing.end()
    return "".join([*kept, text[start:]])


def _starts_line(before: str, *, first: bool) -> bool:
    """`first` says that only `before` parts the mark from the reply's start, or from earlier reasoning."""
    return before.endswith("\n") or (first and not before.strip())


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
