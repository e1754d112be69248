"""Whether the value that a failed comparison received shows that there was no answer to compare."""

import re

from sage_action.readers.notices import is_notice

_TEXT_LENGTH = 4000
_VALUE = r"""(?P<value>b?'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|\d{3}\b)"""
_START = r"^(?:AssertionError(?: \[\w+\])?: )?"
_RECEIVED = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"{_START}assert {_VALUE}(?: == | in [\[({{]|$)",  # pytest
        rf"{_START}assert ['\"].*['\"] in {_VALUE}$",
        rf"{_START}{_VALUE} !==? ",  # unittest and Node
        rf"{_START}expected {_VALUE} to (?!not\b)",  # Vitest and Chai
        rf"^Received(?: string)?: +{_VALUE}$",  # Jest
        rf"^\s+actual *: {_VALUE}$",  # testify
        rf"(?:\bgot:?| =) {_VALUE}[,;]? +(?:want|expected)\b",  # Go
        rf"\b(?:want|expected)\b.{{1,200}}\bgot:? {_VALUE}$",
        r"but was: ?<(?P<value>\d{3}|)>",  # JUnit
    )
)
_BLANK = re.compile(r"(?:\s|\\[nrt])*")
_STRING = re.compile(r"""['"]([^'"\n]+)['"]""")
_REFUSALS = re.compile(r"40[1238]|429|50[0234]|52\d")
_WANTS_SUCCESS = re.compile(r"\b200\b")
_OWN_MESSAGE = re.compile(r"AssertionError: (.*)\nassert ")
_WEB_PAGE = "invalid character '<' looking for beginning of value"


def shows_no_answer(said: str, *, has_reply: bool) -> bool:
    """Says whether a test got an empty text, a service's error or its status in place of a reply.

    Where the test recorded a reply, an empty text is only something that it did not find in there.
    """
    said = said[:_TEXT_LENGTH]
    for pattern in _RECEIVED:
        if found := pattern.search(said):
            value = found["value"]
            if value.isdigit():
                if _REFUSALS.fullmatch(value) and _WANTS_SUCCESS.search(said):
                    return True
                continue
            text = value.removeprefix("b")[1:-1]
            wanted = _STRING.findall(found[0].replace(value, "", 1) + said[found.end() :].partition("\n")[0])
            if not has_reply and (_BLANK.fullmatch(text) or _is_notice(text, wanted)):
                return True
    own = _OWN_MESSAGE.match(said)
    return not has_reply and bool(_WEB_PAGE in said or (own and is_notice(own[1], bare=False)))


def _is_notice(shown: str, wanted: list[str]) -> bool:
    """Reads a value as a test runner shows it. Stock words alone may be the subject of the test."""
    return is_notice(shown.replace("\\n", "\n").replace("\\", ""), wanted, bare=False)
