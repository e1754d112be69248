"""Cuts a Markdown document into the smallest pieces that can be taken out, or swapped, and leave it whole."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from sage_action.repo.front_matter import split

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

Kind = Literal["front matter", "code", "comment", "heading", "item", "text"]

_KEPT_WHOLE: dict[str, Kind] = {"fence": "code", "code_block": "code", "html_block": "comment"}


class Piece(NamedTuple):
    """One line, or a whole heading, code block, HTML comment or front matter."""

    kind: Kind
    line: int
    """The number of its first line, from 1."""
    lines: tuple[str, ...]
    gap: str = ""
    """The blank lines before it."""
    level: int = 0
    """From 1 to 6 for a heading."""
    title: str = ""
    """A heading's text, without its marks."""

    @property
    def text(self) -> str:
        return self.gap + "".join(self.lines)

    @property
    def words(self) -> str:
        """What it says, whatever its line ends."""
        return "\n".join(line.rstrip("\r\n") for line in self.lines)


def lines_of(text: str) -> list[str]:
    """Splits as git does, at line feeds alone, and keeps them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def pieces(text: str, *, markdown: bool = True) -> list[Piece]:
    """Gives pieces whose texts add up to `text`. Blank lines at its end are the gap of an empty last piece."""
    lines = lines_of(text)
    marked = _marked(text, lines) if markdown else {}
    found, gap, start = [], "", 0
    while start < len(lines):
        if start in marked or lines[start].strip():
            piece = marked.get(start) or Piece("text", start + 1, (lines[start],))
            found.append(piece._replace(gap=gap))
            gap = ""
            start += len(piece.lines)
        else:
            gap += lines[start]
            start += 1
    return [*found, Piece("text", len(lines) + 1, (), gap)]


def _marked(text: str, lines: list[str]) -> dict[int, Piece]:
    """Finds the pieces that are not plain text, by the index of their first line."""
    found = {}
    front = len(lines_of(text.removesuffix(split(text)[1])))
    if front:
        found[0] = Piece("front matter", 1, tuple(lines[:front]))
    body = "\n" * front + "".join(lines[front:]).removeprefix("\ufeff")
    # The parser would end a line at a lone carriage return, and miss a heading typed with a no-break space.
    tokens = _parser().parse(re.sub("[\r\xa0]", " ", body))
    for place, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        if token.type in _KEPT_WHOLE:
            found[start] = Piece(_KEPT_WHOLE[token.type], start + 1, tuple(lines[start:end]))
        elif token.type == "heading_open" and token.level == 0:  # One in a quote or a list starts no section.
            level, title = int(token.tag.removeprefix("h")), " ".join(tokens[place + 1].content.split())
            found[start] = Piece("heading", start + 1, tuple(lines[start:end]), level=level, title=title)
        elif token.type in ("list_item_open", "tr_open"):
            found[start] = Piece("item", start + 1, (lines[start],))
    return found


@cache
def _parser() -> "MarkdownIt":
    """Reads blocks as GitHub does, except that tags such as <example> are text: skills wrap Markdown in them."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        is_comment = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
        return is_comment and html_block(state, start, end, silent)

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser
