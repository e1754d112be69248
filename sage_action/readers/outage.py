"""Tell an outage from a wrong answer, where a harness gives only free text for both."""

import re

EMPTY_REPLY = "The reply was empty, so there was no answer to grade."

_LINE_LENGTH = 1000
_SHORT_REPLY = 600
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
_SERVICE = re.compile(
    _OUTAGE.pattern + r"|payment required|\b40[0-4] (?:bad request|unauthorized|forbidden|not found)"
    r"|\b(?:HTTP(?:/[\d.]+)?|status(?: ?code)?|code|error|API (?:returned|answered))[\s:=(]{1,4}40[0-3]\b"
    r"|usage limit reached|hit your (?:usage )?limit|exceeded your (?:current )?quota"
    r"|credit balance is|insufficient[ _](?:quota|credits?|balance)|out of credits?"
    r"|(?:invalid|incorrect|missing) (?:x-)?api[ _-]?key|api[ _]?key.{0,60}(?:must be set|not set|missing)"
    r"|\bx509: |\btls: |TLS handshake|certificate[ _]verify[ _]failed|\bnet/http: |\bdial tcp\b"
    r"|\b(?:no|empty|zero) (?:choices|candidates|completions?)(?: (?:in|from|returned|received)\b|\W*$)"
    r"|\bmodel[ _]+not[ _]found|(?-i:API\w{0,20}Error|AuthenticationError|OverloadedError)",
    re.IGNORECASE,
)
"""Those, and a service's trouble that waiting does not clear: an empty account, a bad key or certificate."""
_TROUBLE = re.compile(
    _SERVICE.pattern
    + r"|signal: (?:killed|terminated|segmentation)|segmentation fault|executable file not found",
    re.IGNORECASE,
)
"""Those, and a crash."""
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
    r"API (?:call )?error\b(?! (?!from|calling|while|during)(?-i:[a-z]))|Grade not found in model output"
    r"|(?:LLM |comparison )?(?:judge|grader|scorer|evaluator)(?: '[^']*')?(?: call| execution| model)? "
    r"(?:error|failed:|raised|threw|crashed|timed out|(?:is |was )?unavailable)"
    r"|All \d+ judges failed|Failed to start grader|Trial execution error",
    re.IGNORECASE,
)
_TRACEBACK = "Traceback (most recent call last)"
_PREDICATE = re.compile(
    r"\w*(?: [\w-]+){0,3}? (?:is|are|was|were|means?|should|must|happens|occurs|indicates|usually)\b"
)
"""What follows an error's name in a sentence about that error."""
_OPENING = re.compile(
    r"(?:\[?(?:error|fatal)\]?:? )?(?:Your |You(?:'ve| have)? |Claude (?:AI )?|(?:unexpected|HTTP) )?",
    re.IGNORECASE,
)
_AGENT_ERROR = re.compile(
    r"(?:overloaded|execution error|not logged in|OAuth token (?:has expired|revoked)"
    r"|(?:[\w-]+ )?(?:hour|weekly|session) limit reached)(?: ?[^\w\s]|$)"
    r"|stream (?:error|disconnected before completion):|exceeded retry limit"
    r"|(?:\d{3} )?\{\s*\"(?:type\":\s*\"error\",\s*\")?error\":\s*\{.*\"(?:overloaded|rate_limit|api|server"
    r"|authentication|billing)_error\"",
    re.IGNORECASE | re.DOTALL,
)
"""What agents' programs print in place of a reply, besides the words of any service."""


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
    if _BROKEN_GRADER.match(line) or line.startswith(_TRACEBACK) or _opens_with(line, _TROUBLE):
        return True
    if label := _ERROR_LABEL.match(line):
        return reports_trouble(line) or is_exception(line[label.end() :])
    return is_exception(line)


def service_failed(reason: str | None) -> bool:
    """Says whether the reason beside a clean verdict is a service's error message.

    Any other exception or crash may be the finding of a grader that ran the reply's code.
    """
    text = (reason or "").strip()
    line = first_line(text.rpartition("\n")[2] if text.startswith(_TRACEBACK) else text)
    return bool(_BROKEN_GRADER.match(line)) or _is_service_error(line)


def is_only_an_error(reply: str) -> bool:
    """Says whether an agent's reply is nothing but a service's error message.

    A single word may be a label, and a second paragraph is an answer that quotes the error.
    """
    text = reply.strip()
    if len(text) > _SHORT_REPLY or "\n\n" in text or not (" " in text or text.startswith("{")):
        return False
    opening = _OPENING.match(text)
    is_known = _AGENT_ERROR.match(text, opening.end() if opening else 0)
    return bool(is_known) or service_failed(text)


def _is_service_error(line: str) -> bool:
    if is_assertion(line):
        return False
    if _opens_with(line, _SERVICE):
        return True
    if not (_ERROR_LABEL.match(line) or is_exception(line)):
        return False
    is_quoted_error = _QUOTED_ERROR.search(line) and not _COMPARISON.search(line)
    return bool(_SERVICE.search(line if is_quoted_error else _QUOTED.sub("", line)))


def _opens_with(line: str, words: re.Pattern[str]) -> bool:
    """Says whether a line starts with the words, and does not go on as a sentence about them."""
    opening = _OPENING.match(line)
    for said in (line, line[opening.end() :] if opening else line):
        if found := words.match(said):
            return not _PREDICATE.match(said, found.end())
    return False
