"""Whether a JUnit `<failure>` is a graded answer. Test runners record any exception as one."""

import re
from typing import TYPE_CHECKING

from sage_action.readers import junit_received, outage

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_NODE_UNJUDGED = ("testTimeoutFailure", "cancelledByParent", "testAborted", "hookFailed")
_NODE_THROWN = ("testCodeFailure", "uncaughtException", "unhandledRejection")
_NODE_CAUSE = re.compile(r"failureType: '\w+',\s+cause: \[?(\w*)")
_MATCHER_FRAME = re.compile(r"\s*at Object\.to[A-Z]\w* ")
_UNWANTED_THROW = re.compile(
    r"Received promise rejected instead of resolved|expect\(received\)\.not\.toThrow"
    r"|promise rejected \".*\" instead of resolving|to not throw an error but|Got unwanted (?:exception|rejection)"
)
_VALLY_FAIL = re.compile(r"^ +\[FAIL\] .{1,200}? \(score: [^)]{0,30}\): (.*)", re.MULTILINE)
_GO_FRAMING = re.compile(r"^[ \t]*(?:=== [A-Z]+ |--- [A-Z]+: |Test: ).*", re.MULTILINE)
_GO_PLACE = re.compile(r"^[ \t]*\S+\.go:\d+: ?", re.MULTILINE)
_GO_PANIC = re.compile(r"^(?:panic|fatal error): ", re.MULTILINE)
_TESTIFY = re.compile(r"^[ \t]+Error: +\t(.*)", re.MULTILINE)
_GO_COMPARISON = re.compile(r"\b(?:want|expected):? +[\"'`]")
_TESTIFY_UNEXPECTED = ("Received unexpected error", "Expected nil, but got: &")


def message(problem: "Element") -> str:
    """Returns what a failure, an error or a skip says. Go's tools give every failure the same message."""
    stated, text = problem.get("message", "").strip(), (problem.text or "").strip()
    return (text or stated) if stated in ("", "Failed") else stated


def is_graded(failure: "Element", is_pytest: bool, *, has_reply: bool, can_ask_again: bool) -> bool:
    """Counts an assertion on an answer, and no other exception. Free text counts unless it is an outage."""
    kind, said, text = failure.get("type", "")[:200], message(failure), failure.text or ""
    line = outage.first_line(said)
    if kind in _NODE_UNJUDGED:
        return False
    if kind == "GraderFailure":
        reasons = _VALLY_FAIL.findall(text) or [line.partition(": ")[2]]
        return not (outage.grader_broke(line) or all(map(outage.grader_broke, reasons)))
    if junit_received.shows_no_answer(said, has_reply=has_reply):
        return False
    if kind in _NODE_THROWN and (cause := _NODE_CAUSE.search(text)):
        kind = cause[1] or "Error"
    if outage.is_assertion(kind) or outage.is_assertion(line) or _is_custom_matcher(said):
        return not any(map(_UNWANTED_THROW.search, _unquoted_lines(said)))
    if _GO_PANIC.search(text):
        return False
    if _GO_PLACE.search(text):
        return _is_graded_in_go(text, can_ask_again)
    if outage.is_exception(line) or (kind != "error" and outage.is_exception(kind)):
        return False
    if is_pytest and _is_python_exception(outage.leading_name(line)):
        return False
    if not is_pytest and outage.is_exception(outage.first_line(text)):
        return False
    # pytest's text is the test's source, which says nothing about what happened.
    free_text = _GO_FRAMING.sub("", said if is_pytest else f"{said}\n{text}")
    return not outage.got_no_verdict(free_text, can_ask_again=can_ask_again)


def go_places(text: str) -> set[str]:
    """Returns the lines of source from which a Go test logged something."""
    return {place.strip() for place in _GO_PLACE.findall(text)}


def shows_go_check(text: str) -> bool:
    """Says whether a Go test's own output holds a failed check, where it might only be a log."""
    return bool(_TESTIFY.search(text) or _GO_COMPARISON.search(text))


def _unquoted_lines(said: str) -> list[str]:
    """Returns the lines in which a matcher says how it failed, without the values that it shows."""
    return [
        line[:1000] for line in said.split("\n", 3)[:3] if not line.startswith(("Expected:", "Received:"))
    ]


def _is_custom_matcher(said: str) -> bool:
    """Recognises a Jest matcher with its own message: a plain Error, thrown by a frame such as `toBePolite`."""
    frames = (line for line in said.splitlines() if line.startswith("    at "))
    return said.startswith("Error: ") and bool(_MATCHER_FRAME.match(next(frames, "")))


def _is_python_exception(name: str) -> bool:
    """pytest starts its message with the class. `Failed` and `FAILURE` are a test's own verdict."""
    return name[:1].isupper() and name not in ("Failed", "FAILURE")


def _is_graded_in_go(text: str, can_ask_again: bool) -> bool:
    if checks := _TESTIFY.findall(text):
        return not any(check.startswith(_TESTIFY_UNEXPECTED) for check in checks)
    return not outage.got_no_verdict(
        _GO_PLACE.sub("", _GO_FRAMING.sub("", text)), can_ask_again=can_ask_again
    )
