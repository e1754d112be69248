"""Finds what a harness graded although there was no answer, or no verdict, to record."""

import re

from sage_action.readers.notices import is_notice, mentions_trouble
from sage_action.results import Trial, trim

EMPTY_REPLY = "The reply was empty, so there was no answer to grade."

_LINE_LENGTH = 1000
_EXCEPTION = re.compile(r"(?:[\w<>]+(?:\.|::))*(\w+)(?: \[\w+\])?(?::|$)")
_EXCEPTION_NAME = re.compile(r"(?:[Ee]rror|Exception|ExceptionGroup|Timeout|TimeoutExpired|SystemExit)$")
_QUALIFIED = re.compile(r"(?:[\w<>]+(?:\.|::))+[A-Z]\w+(?::|$)")
_ASSERTION_NAME = re.compile(r"assert|expectation|ComparisonFail|MultipleFailures|^Xunit\.", re.IGNORECASE)
_ASSERTION = re.compile(
    r"(?:Error: )?(?:assert\b|expect\(|expected\b(?! no error)|Snapshot\b)", re.IGNORECASE
)
_QUOTED = re.compile(r"(?<!\w)'[^']*'|\"(?:[^\"\\]|\\.)*\"|`[^`]*`")
_QUOTED_ERROR = re.compile(r"(?<![\"'])\berr(?:or)?[\s:=]+[\"'{]|\{\s*[\"']error[\"']", re.IGNORECASE)
_COMPARISON = re.compile(r"\b(?:want|wanted|expected)\b[^\"']{0,20}[\"']", re.IGNORECASE)
_CLAUSE = re.compile(r"^|: +|\bno error, got ")
_FINDING = re.compile(
    r"\b(?:must|should|mention|explain|describ|discuss|omit|lack|never\b(?! (?:answer|repl|respond))|ignor"
    r"|(?:does|did)(?: not|n't) (?:say|name|state|cover|handle|include|contain|warn|set|use))",
    re.IGNORECASE,
)
"""Words with which a test says what it asks of the reply."""
_CRASH = re.compile(
    r"signal: (?:killed|terminated|segmentation)|segmentation fault|executable file not found|EOF$"
    r"|Timeout \(>.*pytest-timeout",
    re.IGNORECASE,
)
_ERROR_LABEL = re.compile(
    r"(?!(?:assertion |test |check |rubric )?failed:)(?:\w+ ){0,3}(?:(?:error|exception)(?: \w+){0,4}|failed|raised): *"
    r"|(?:failed to|unable to|could not) (?:call|reach|get|run|grade|judge|score|evaluate)(?: \w+){0,3}: *",
    re.IGNORECASE,
)
_BROKEN_GRADER = re.compile(
    r"Grade not found in model output|All \d+ judges failed|Failed to start grader|Trial execution error"
    r"|(?:LLM |comparison )?(?:judge|grader|scorer|evaluator)(?: '[^']*')?(?: call| execution| model)? "
    r"(?:error|failed:|raised|threw|crashed|timed out|(?:is |was )?unavailable)",
    re.IGNORECASE,
)
_TRACEBACK = "Traceback (most recent call last)"


def is_empty(reply: object) -> bool:
    """Says whether a reply was recorded and holds nothing. One that was not recorded shows nothing."""
    return isinstance(reply, str) and not reply.strip()


def first_line(text: str) -> str:
    return text.lstrip()[:_LINE_LENGTH].partition("\n")[0].rstrip()


def leading_name(line: str) -> str:
    """Returns the class that a line such as `openai.APIError: ...` starts with, without its module."""
    named = _EXCEPTION.match(line)
    return named[1] if named else ""


def is_assertion(line: str) -> bool:
    """Says whether a failure's first line, or its type, is an assertion's."""
    named = _EXCEPTION.match(line)
    return bool(_ASSERTION.match(line) or (named and _ASSERTION_NAME.search(named[0])))


def is_exception(line: str) -> bool:
    """Says whether a failure's first line, or its type, names an exception that is no assertion."""
    return not is_assertion(line) and bool(
        _EXCEPTION_NAME.search(leading_name(line)) or _QUALIFIED.match(line)
    )


def set_aside_notices(trials: list[Trial]) -> None:
    """Makes each pass or fail unknown whose reply is an outage's notice."""
    for trial in trials:
        if trial.output and trial.graded and is_notice(trial.output, [trial.expected]):
            trial.status, trial.score, trial.assertions = "error", None, None
            trial.reason = notice_reason(trial.output)


def notice_reason(reply: str) -> str:
    """Says why a reply that is an outage's notice was not graded."""
    return trim(f"The reply is only an error message: {reply.strip()}")


def got_no_verdict(message: str, *, can_ask_again: bool) -> bool:
    """Says whether a test's free text reports an outage or a crash, and not a wrong answer.

    Where the gate cannot ask again, a mention of trouble is enough, unless the test says what it wanted.
    What a line quotes does not count, unless it is given as an error: the tested text may be about outages.
    """
    start = first_line(message)
    if _ASSERTION_NAME.search(leading_name(start)) or start.startswith("Failed: DID NOT "):
        return False
    for whole in message.splitlines():
        line = whole.strip()[:_LINE_LENGTH]
        compares = _COMPARISON.search(line)
        said = line if not compares and _QUOTED_ERROR.search(line) else _QUOTED.sub("", line)
        for clause in _CLAUSE.finditer(said):
            if _FINDING.search(said, 0, clause.start()):
                break
            rest = said[clause.end() :].strip("\"'")
            if is_notice(rest) or _CRASH.match(rest):
                return True
        if not (can_ask_again or compares or _FINDING.search(said)) and mentions_trouble(said):
            return True
    return False


def check_broke(reason: str | None, expected: str | None = None, *, bare: bool = True) -> bool:
    """Says whether a grader's reason is an outage's notice, or says outright that grading broke.

    Any other exception or crash may be the finding of a grader that ran the reply's code.
    """
    if not reason:
        return False
    line = first_line(reason)
    if _BROKEN_GRADER.match(line):
        return True
    return any(is_notice(text, [expected], bare=bare) for text in {line, reason})


def grader_broke(reason: str | None) -> bool:
    """Says whether the reason of a grader that runs no code is a notice or an exception, in place of a verdict."""
    line = first_line(reason or "")
    if is_assertion(line):
        return False
    if check_broke(reason) or line.startswith(_TRACEBACK) or _CRASH.match(line):
        return True
    if label := _ERROR_LABEL.match(line):
        return got_no_verdict(line, can_ask_again=False) or is_exception(line[label.end() :])
    return is_exception(line)
