"""Tell an outage from a wrong answer, where a harness gives only free text for both."""

import re

EMPTY_REPLY = "The reply was empty, so there was no answer to grade."

_LINE_LENGTH = 1000
_EXCEPTION = re.compile(r"(?:[\w<>]+(?:\.|::))*(\w+)(?: \[\w+\])?(?::|$)")
_EXCEPTION_NAME = re.compile(r"(?:[Ee]rror|Exception|ExceptionGroup|Timeout|TimeoutExpired|SystemExit)$")
_QUALIFIED = re.compile(r"(?:[\w<>]+(?:\.|::))+[A-Z]\w+(?::|$)")
_ASSERTION_NAME = re.compile(r"assert|expectation|ComparisonFail|MultipleFailures|^Xunit\.", re.IGNORECASE)
_ASSERTION = re.compile(
    r"(?:Error: )?(?:assert\b|expect\(|expected\b(?! no error)|Snapshot\b)", re.IGNORECASE
)

_OUTAGE = re.compile(
    r"too many requests|service unavailable|bad gateway|gateway time-?out|internal server error"
    r"|\b(?:HTTP(?:/[\d.]+)?|status(?: ?code)?|code|error|API (?:returned|answered))"
    r"[\s:=(]{1,4}(?:408|429|5[02]\d)\b|^(?:429|5[02]\d)\b(?! (?!status)(?-i:[a-z]))|: (?:429|529)\b"
    r"|rate[ _-]?limit(?:ed\b|[ _](?:exceeded|reached|error|hit))"
    r"|quota exceeded|resource[ _]?exhausted|overloaded_error"
    r"|connection (?:error|refused|reset|aborted|closed)|fetch failed|socket hang up|no such host"
    r"|\bE(?:CONNREFUSED|CONNRESET|TIMEDOUT|NOTFOUND|AI_AGAIN)\b|network is unreachable|broken pipe"
    r"|(?:request|test) timed out|i/o timeout|deadline exceeded|context canceled|unexpected EOF|: EOF$"
    r"|(?-i:Timeout(?:Error|Expired|Exception)|(?:Read|Connect)Timeout|Connect\w{0,20}(?:Error|Exception)"
    r"|RateLimitError|ThrottlingException|ServerError|ServiceUnavailable)",
    re.IGNORECASE,
)
"""Words that only a failing service uses."""
_TROUBLE = re.compile(
    _OUTAGE.pattern + r"|payment required|\b40[0-4] (?:bad request|unauthorized|forbidden|not found)"
    r"|\b(?:HTTP(?:/[\d.]+)?|status(?: ?code)?|code|error|API (?:returned|answered))[\s:=(]{1,4}40[0-3]\b"
    r"|usage limit reached|hit your (?:usage )?limit|exceeded your (?:current )?quota"
    r"|credit balance is|insufficient[ _](?:quota|credits?|balance)|out of credits?"
    r"|(?:invalid|incorrect|missing) (?:x-)?api[ _-]?key|api[ _]?key.{0,60}(?:must be set|not set|missing)"
    r"|signal: (?:killed|terminated|segmentation)|segmentation fault|executable file not found",
    re.IGNORECASE,
)
"""Those, and words for trouble that waiting does not clear: an empty account, a bad key, a crash."""
_TOPIC = re.compile(
    r"\btimed out\b|\btimeout\b|\brate[ _-]?limit|\boverloaded|\bthrottl|server error|\b429\b"
    r"|\bexit(?:ed with)?(?: status| code)? -?[1-9]|\bcrashed\b|\bempty (?:reply|response|completion)",
    re.IGNORECASE,
)
"""Words for an outage that a test's subject may share."""
_COMPARISON = re.compile(r"\b(?:want|wanted|expected)\b[^\"']{0,20}[\"']", re.IGNORECASE)
_QUOTED = re.compile(r"(?<!\w)'[^']*'|\"(?:[^\"\\]|\\.)*\"|`[^`]*`")
_QUOTED_ERROR = re.compile(r"(?<![\"'])\berr(?:or)?[\s:=]+[\"'{]|\{\s*[\"']error[\"']", re.IGNORECASE)

_ERROR_LABEL = re.compile(
    r"(?!(?:assertion |test |check |rubric )?failed:)(?:\w+ ){0,3}(?:(?:error|exception)(?: \w+){0,4}|failed|raised): *"
    r"|(?:failed to|unable to|could not) (?:call|reach|get|run|grade|judge|score|evaluate)(?: \w+){0,3}: *"
    r"|An error occurred \(",
    re.IGNORECASE,
)
_BROKEN_GRADER = re.compile(
    r"API (?:call )?error\b|Traceback \(most recent call last\)|Grade not found in model output"
    r"|(?:LLM |comparison )?(?:judge|grader|scorer|evaluator)(?: '[^']*')?(?: call| execution| model)? "
    r"(?:error|failed:|raised|threw|crashed|timed out|(?:is |was )?unavailable)"
    r"|All \d+ judges failed|Failed to start grader|Trial execution error",
    re.IGNORECASE,
)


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


def is_outage(message: str) -> bool:
    """Says whether a message reports trouble that may pass: a timeout, a lost connection or a rate limit."""
    return _reports(message, _OUTAGE)


def reports_trouble(message: str) -> bool:
    """Says whether a test's own failure text reports an outage, an empty account, a bad key or a crash."""
    return _reports(message, _TROUBLE)


def _reports(message: str, words: re.Pattern[str]) -> bool:
    """What a line quotes does not count, unless it is given as an error: the tested text may be about outages."""
    start = first_line(message)
    if _ASSERTION_NAME.search(leading_name(start)) or start.startswith("Failed: DID NOT "):
        return False
    for whole in message.splitlines():
        line = whole.strip()[:_LINE_LENGTH]
        compares = _COMPARISON.search(line)
        said = line if not compares and _QUOTED_ERROR.search(line) else _QUOTED.sub("", line)
        if words.search(said) or (not compares and _TOPIC.search(said)):
            return True
    return False


def grader_broke(reason: str | None) -> bool:
    """Says whether a grader's reason is an error message in place of a verdict.

    Only its start counts, since a judge's prose may discuss an answer about rate limits.
    """
    line = first_line(reason or "")
    if is_assertion(line):
        return False
    if _BROKEN_GRADER.match(line) or _TROUBLE.match(line.removeprefix("Your ").removeprefix("You ")):
        return True
    if label := _ERROR_LABEL.match(line):
        return reports_trouble(line) or is_exception(line[label.end() :])
    return is_exception(line)
