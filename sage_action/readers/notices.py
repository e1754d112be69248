"""Tells the notice that a failing service leaves in place of an answer from an answer, even one about errors.

A notice is any number of labels, such as `Error:`, then a known wording, then only details and advice.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache, partial
from http import HTTPStatus

_PART_LENGTH = 1500
_MOST_PARTS = 40
_MOST_LABELS = 6


def _either(*alternatives: str) -> str:
    return "|".join(alternatives)


def _pattern(*alternatives: str) -> Callable[[], re.Pattern[str]]:
    """Compiles on first use, since most result files hold no reply."""
    return cache(partial(re.compile, _either(*alternatives), re.IGNORECASE))


_LIMIT = (
    r"(?:[\w'-]+ ){0,3}?(?:usage|rate|session|weekly|spend|\w+-hour|premium requests?|Opus|Sonnet|Haiku) "
    r"(?:limit|cap|quota|allowance)"
)
_PROGRAM = _pattern(
    # The limits of Claude Code, Codex and Copilot CLI.
    r"(?:sorry, )?you(?:'ve| have)? (?:hit|reached|exceeded|exhausted) (?:your|a|the) "
    rf"(?:{_LIMIT}\b|(?:[\w.'-]+ ){{0,4}}limit(?= ?[·∙•|–—-] | ?\. (?:Run )?/)"
    r"|(?:(?-i:[A-Z]\w+ [\d.]+) )?limit\.?$|current quota|Copilot )",
    rf"(?:Claude (?:AI )?)?{_LIMIT} (?:has been )?reached(?= ?[·∙•|(]|\. Your limit)",
    r"(?:you're|you are|you've run|your \w+ is) out of (?:extra usage|(?:usage |AI )?credits)",
    r"you(?:'ve| have) (?:reached|used all)(?: of)? your [\w ]{0,30}(?:premium|Copilot)[\w ]{0,20} requests",
    r"(?:sorry, )?you(?:'ve| have) been rate[ -]limited|(?:402 )?you have no quota",
    r"(?:your )?credit balance is too low|spending cap reached",
    # Their other faults.
    r"(?:Failed to authenticate\. |Please run /login · |\w+ )?API (?:call )?Error(?=:| \(| \d{3}| from| calling)",
    r"[\w ]{1,40} · (?:Please run /login|Fix external API key)|OAuth token (?:has expired|(?:has been )?revoked)",
    r"Server is temporarily limiting requests|Request rejected \(429\)|Repeated 529|Unable to connect to API",
    r"Your organization does not have access to Claude|Error: Reached max turns",
    r"This organization has been disabled|Execution error$|\w+ is experiencing high load",
    r"stream (?:error|disconnected before completion):|exceeded retry limit|unexpected status [45]\d\d",
    r"Selected model is at capacity|We're currently experiencing high demand|Reconnecting\.\.\. \d+/\d",
    r"To use Codex with your ChatGPT plan|Your access token could not be refreshed",
    r"Model call failed:|Failed to get response from the AI model|Authentication failed with provider",
    r"Request failed due to a transient API error|No authentication information found",
    # What clients of an API raise and print.
    r"(?:\w+\.)*(?-i:API\w{0,20}Error|(?:RateLimit|Overloaded|InternalServer|ServiceUnavailable)Error"
    r"|ThrottlingException|ResourceExhausted|Connect\w{0,20}Error|(?:Read|Connect)Timeout)(?=:|\(|$)",
    r"The server had an error (?:while )?processing your request|upstream connect error or disconnect",
    r"Error code: [45]\d\d - |An error occurred \(\w+\) when calling|curl: \(\d+\) ",
    r"\{.*\"is_error\": ?true|\{ ?\"type\": ?\"turn\.failed\"",
    r"(?:\d{3} )?\{ ?\"type\": ?\"error\", ?\"(?:error\": ?\{|message\")",
)
"""The wording of a particular program. Anything may follow it."""

_PASSING = _either(
    r"too many requests|(?:service|server|model) (?:is )?(?:temporarily |currently )?(?:unavailable|overloaded)",
    r"bad gateway|gateway time-?out|(?:internal )?server error|overloaded(?:[ _]error)?",
    r"rate[ _-]?limit(?:ed|[ _](?:exceeded|reached|error|hit))|resource[ _]?(?:has been )?exhausted",
    r"quota[ _]exceeded|connection (?:error|failed|refused|reset|aborted|closed|timed out)",
    r"fetch failed|socket hang up|no such host|network is unreachable|broken pipe",
    r"(?:connect |read |getaddrinfo )?\bE(?:CONNREFUSED|CONNRESET|TIMEDOUT|NOTFOUND|AI_AGAIN)(?: \S+)?",
    r"(?:request|test|read) timed out|i/o timeout|(?:context )?deadline exceeded|context canceled",
    r"unexpected EOF|(?-i:Timeout(?:Error|Expired|Exception)|(?:Read|Connect)Timeout)",
    r"(?-i:Connect\w{0,20}(?:Error|Exception)|ServerError|ServiceUnavailable)",
)
_LASTING = _either(
    rf"payment required|{_LIMIT} (?:has been )?(?:reached|exceeded)|not logged in",
    r"you(?:'ve| have) (?:hit|reached) your (?:daily |monthly )?limit",
    r"insufficient[ _](?:quota|credits?|balance)|out of credits?",
    r"(?:invalid|incorrect|missing) (?:x-)?api[ _-]?key(?: provided)?",
    r"(?:the |\w+_)?api[ _]?key[\w ]{0,40}(?:must be set|not set|missing)",
    r"x509(?=:)|tls(?=:)|TLS handshake \w+|certificate[ _]verify[ _]failed|net/http(?=:)|dial tcp(?: \S+)?",
    r"(?:no|empty|zero) (?:choices|candidates|completions?)(?: (?:in|from) (?:the )?\w+| returned| received)?",
    r"model[ _]+not[ _]found|(?-i:AuthenticationError)",
)
_CODE = r"(?:40[0-38]|429|5[02]\d)\b"
_STATUS = (
    rf"(?:(?:HTTP(?:/[\d.]+)?(?: error)?|status(?: ?code)?|(?:error )?code|error|API (?:returned|answered)"
    rf"|request failed with status(?: code)?)[ :=(]{{1,4}}{_CODE}\)?|{_CODE}(?= ?[:{{-]? ?\S))"
)
_STATUS_NAMES = r"bad request|unauthorized|forbidden|request timeout|client error"
_FAULT = rf"(?:the )?(?:{_PASSING}|{_LASTING})"
_STOCK = _pattern(
    rf"(?:{_STATUS}[ :-]{{1,3}}(?:{_FAULT}|{_STATUS_NAMES})|{_FAULT}|(?!\d){_STATUS})"
    r"(?: (?:by peer|after \d|in \d|for (?:url|model|requests|tokens|quota|org|`|\S*[\d/]))\S*(?: [^ .]\S*?)*?)?"
    r"(?= ?[^\w\s'-]| - |$)"
)
"""Words that any service uses, and that an answer may use too. No sentence may go on from them."""
_BARE_CODE = _pattern(rf"{_CODE}(?= ?[:{{(-] ?\D| (?-i:[A-Z])|\.?$)")
_BODY = _pattern(
    r"(?:\d{3} )?(?:\[ ?)?\{ ?[\"']error[\"']: ?[{\"'].*[}\]]", r"<(?:!doctype )?html.*?</title>"
)
_FAULT_IN_BODY = _pattern(_FAULT, r"\b(?:429|50[0234]|52\d)\b|(?:api|server|authentication|billing)_error")

_LABEL = _pattern(
    r"(?!\S*assert)(?:(?!(?:the|an?|this|that|on|for|your|my) )[\w.]+ ){0,3}"
    r"[\w.]{0,100}(?:error|exception|failed|fatal|raised|warning)"
    r"(?: (?:calling|from|in|while|during|when|with|after|to|running|talking|occurred)(?: [\w-]+){0,3})?[:\]] ?",
    r"An (?:unexpected )?error occurred: ?",
    r"(?:failed to|unable to|could not) (?:call|reach|get|run|grade|judge|score|evaluate)(?: \w+){0,3}: ?",
    r"(?:error|fatal|Errno -?\d+\]) ",
)
_ADVICE = _pattern(
    r"please|(?:try|retry)(?: again| later| in| after| your|ing)|check your|contact|upgrade|visit|see http|learn more",
    r"for more|if (?:it|this|the \w+) persists|you can (?:find|retry)|add (?:\d+ )?credits|resets?\b",
    r"limit:? \d|request[ _]id|total (?:usage|duration|code)|usage by model|continuing autonomously",
    r"http|\w+(?:[_-]\w+)+$|\W*$",
)
_EXPLAINS = _pattern(
    r"\b(?:means|indicates|signals|signifies|happens|occurs|stands for|refers to|tells you|raised when)\b",
    r"\b(?:limit because|so (?:I|we|you)|now (?:caught|handled|retried))\b|^(?!.*(?:please|\{)).*\bback ?off\b",
    r"^[^.!]*(?<!this)(?<!there) (?:is|was) (?:an?|the|what|when|how|returned|raised|thrown|caused|never|\w+'s"
    r"|not (?:mentioned|handled|explained|retried))\b",
)
_MARKS = re.compile(r"[\s\[^✗✘×■●⏺⎿⚠❌🖐\ufe0f]*(?:\d{4}-\d\d-\d\d[T ][\d:.,]+Z?\]? )?\[?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BREAK = re.compile(r"\n\s*\n|\n(?=[A-Z#*✗✘×■●\[-]|\d\. )")
_SENTENCE_END = re.compile(r"[.!] ")
_DETAILS = re.compile(r"\([^)]*\)|\{.*|\|\d+|\b\S+://\S+")
_JSON_STRING = re.compile(r'"((?:[^"\\\n]|\\.){1,1500})"')
_TRACEBACK = "Traceback (most recent call last)"
_STATUS_LINES = frozenset(f"{status.value} {status.phrase}".lower() for status in HTTPStatus)

_TROUBLE = _pattern(
    _FAULT,
    rf"\b(?!\d){_STATUS}|\b(?:429|529)\b|\btimed out\b|\btimeout\b|\b(?:rate|usage)[ _-]?limit|\bthrottl",
    r"\bexit(?:ed with)?(?: status| code)? -?[1-9]|\bcrashed\b|\bempty (?:reply|response|completion)",
)


class _Kind(Enum):
    BARE = auto()
    """Stock words alone: `503 Service Unavailable`."""
    LABELLED = auto()
    """Stock words that are given as an error: `Error: 503 Service Unavailable`."""
    PROGRAM = auto()


def is_notice(text: str, expected: Iterable[str | None] = (), *, bare: bool = True) -> bool:
    """Says whether a text is an outage's notice, and so neither an answer nor a grader's finding.

    `expected` is what the case asks of the reply: an error that it asks for is an answer.
    Without `bare`, stock words such as "Missing API key." need a label, as in "Error: missing API key".
    """
    kind, notice = _find(text)
    if kind is None or (kind is _Kind.BARE and not bare):
        return False
    # Some formats join a case's expected values, one to a line.
    wanted = (part for each in expected if each for part in (each, *each.splitlines()))
    return not any(_asks_for(part, kind, notice) for part in wanted)


def may_pass(message: str) -> bool:
    """Says whether an API's error names trouble that waiting can clear."""
    return bool(re.search(_PASSING, message.replace("_", " "), re.IGNORECASE))


def mentions_trouble(text: str) -> bool:
    """Says whether a text has any word for an outage or a crash. That is a reason for doubt, and no proof."""
    return bool(_TROUBLE().search(text))


def _find(text: str) -> tuple[_Kind | None, str]:
    """Gives the kind of notice that a text is, and the part that makes it one."""
    text = text.strip()
    if " " not in text and not text.startswith(("{", "[")):  # A single word may be a label.
        return None, ""
    if quoted := _JSON_STRING.fullmatch(text):  # As `jq .result` prints it.
        text = quoted[1].replace('\\"', '"').replace("\\n", "\n")
    if text.startswith(_TRACEBACK):
        text = text.rpartition("\n")[2]
    first = _plain(_BREAK.split(text[:_PART_LENGTH], 1)[0])
    if kind := _kind(first):
        later = map(_plain, _BREAK.split(text, _MOST_PARTS)[1:])
        if all(_kind(part) or _is_advice(part) for part in later):
            return kind, first
    # An agent that is stopped on its way prints the notice after what it had said. A colon introduces a quote.
    before, _, last = text.rpartition("\n")
    if before and not before.rstrip().endswith(":") and not last.startswith(("    ", "\t")):
        last = _plain(last)
        if _kind(last) is _Kind.PROGRAM:
            return _Kind.PROGRAM, last
    return None, ""


def _plain(part: str) -> str:
    """Gives a part on one line, without what a terminal or a log puts before it."""
    part = " ".join(_COLOUR.sub("", part[:_PART_LENGTH]).replace("’", "'").split())
    return _MARKS.sub("", part, count=1)


def _kind(part: str) -> _Kind | None:
    kind = _opening(part)
    return None if kind is None or _EXPLAINS().search(part) else kind


def _opening(part: str) -> _Kind | None:
    """Takes off one label after another, until a known wording begins."""
    kind = None
    for labels in range(_MOST_LABELS):
        if _PROGRAM().match(part):
            return _Kind.PROGRAM
        body = _BODY().match(part)
        if body and _FAULT_IN_BODY().search(body[0]):
            return _Kind.LABELLED
        if labels and (_STOCK().match(part) or _BARE_CODE().match(part)):
            kind = _Kind.LABELLED
        elif (stock := _STOCK().match(part)) and _is_advice(part[stock.end() :]):
            kind = _Kind.BARE
        if not (label := _LABEL().match(part)):
            break
        part = _plain(part[label.end() :])
    return kind


def _is_advice(text: str) -> bool:
    """Says whether a text adds only what a service would: ids, addresses, more faults, and what to do next."""
    sentences = (each.strip(" .,:;!·-") for each in _SENTENCE_END.split(_DETAILS.sub("", text)))
    return all(_ADVICE().match(each) or _STOCK().match(each) or _PROGRAM().match(each) for each in sentences)


def _asks_for(expected: str, kind: _Kind, notice: str) -> bool:
    """A program's wording must itself be expected. For stock words, it is enough that the case names them."""
    wanted, said = _words(expected), _words(notice)
    if _find(expected)[0] and (wanted in said or said in wanted):
        return True
    if kind is _Kind.PROGRAM:
        return False
    if kind is _Kind.BARE and wanted.strip() in _STATUS_LINES:
        return True
    named = re.findall(rf"\b{_CODE}|{_PASSING}|{_LASTING}", notice, re.IGNORECASE)
    return any(_words(each) in wanted for each in named)


def _words(text: str) -> str:
    """Leaves out punctuation, and a pattern's escapes such as `\\d`."""
    words = re.findall(r"[^\W_]+", re.sub(r"\\.", " ", text).lower())
    return f" {' '.join(words)} "
