"""Escapes untrusted text as GitHub Markdown.

Backslashes are not enough: GitHub finds mentions, issue numbers and emoji in the parsed text, and
leaves only code alone. So whatever is not plainly a word goes into a code span.
"""

import re
from html import escape

from sage_action.render.text import NAME, one_line, short_name, visible

_TICKS = re.compile(r"`+")
# cmark-gfm stops counting backticks at 80 in a span and 255 in a fence, so no delimiter outgrows long runs.
_LONG_RUN = re.compile(r"`{16}(?=`)")
_TOKEN = re.compile(r"(\(?)(?:'(.+?)'|(\S+?))([.,:;?!)]*)(?= |$)")
_WORD = re.compile(r"[^\W_]+(?:[-–'\u2019/.,][^\W_]+)*['%]?|[+−]\d+(?:\.\d+)?|[=×−–…→]")
_LINKED = re.compile(r"www\.|gh-\d|[0-9a-f]{7}|\.[^\W\d]+/", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_RUN_URL = re.compile(r"https?://[a-zA-Z0-9.:-]+(/\w[\w.-]*)+/actions/runs/\d+(/attempts/\d+)?", re.ASCII)


def code(text: str, most: int = NAME) -> str:
    """Shows a name on one line."""
    return _span(one_line(text, most))


def html_code(text: str) -> str:
    """Shows a name in a <summary>, which takes no Markdown."""
    return f"<code>{escape(short_name(text))}</code>"


def fence(text: str, language: str = "text") -> str:
    text, ticks = _delimited(visible(text), 3)
    return f"{ticks}{language}\n{text}\n{ticks}\n\n"


def prose(text: str) -> str:
    """Puts sentences on one line. 'Quoted' values, and words that Markdown or GitHub would act on, are code."""
    line = one_line(text) or "…"  # An empty bullet would underline the line above as a heading.
    return _LIST_NUMBER.sub(r"\1\\\2", _TOKEN.sub(_token, line))


def row(*cells: str) -> str:
    """Makes a table row of escaped cells. A pipe would split a cell even inside a code span."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def run_link(label: str, url: str) -> str:
    """Links only to what has the shape of a workflow run."""
    return f"[{label}]({url})" if len(url) < 300 and _RUN_URL.fullmatch(url) else f"{label} {code(url)}"


def _token(found: re.Match[str]) -> str:
    before, quoted, word, after = found.groups()
    plain = word and _WORD.fullmatch(word) and not _LINKED.search(word)
    return f"{before}{word if plain else _span(quoted or word)}{after}"


def _span(line: str) -> str:
    line, ticks = _delimited(line or " ", 1)
    pad = " " if len(ticks) > 1 else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _delimited(text: str, fewest: int) -> tuple[str, str]:
    text = _LONG_RUN.sub("\\g<0>\u200b", text)
    return text, "`" * max(fewest, max(map(len, _TICKS.findall(text)), default=0) + 1)
