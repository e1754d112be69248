"""Takes labels, such as a version or an author, out of a document's front matter."""

import re
from collections.abc import Callable
from typing import NamedTuple

import yaml

from sage_action.repo.front_matter import front_matter, split

LONGEST_VALUE, MOST_WORDS = 64, 6
_KEY = re.compile(r"[\w-]{1,32}", re.ASCII)
MOST_NEW_TEXT = 160
"""The characters of all new and edited labels in one document. Many short values could make a long instruction."""


class Unlabelled(NamedTuple):
    rest: str
    """All other text, with its comments and spacing, followed by the place of each other key."""
    labels: dict[str, str]
    """Each label's value as it was typed, by its dotted key."""


def unlabelled(text: str, is_listed: Callable[[str], bool]) -> Unlabelled:
    """Cuts out the listed keys that hold short scalars. Front matter that does not parse has no labels."""
    try:
        front_matter(text)
    except ValueError:
        return Unlabelled(text, {})
    block, opening = split(text)[0], text.index("\n") + 1
    reader = _Reader(block, is_listed)
    root = yaml.compose(block, yaml.SafeLoader)
    assert root
    reader.read(root, "")
    rest = block
    for start, end in sorted(reader.cuts, reverse=True):
        rest = _without(rest, start, end)
    rest = text[:opening] + rest + text[opening + len(block) :]
    return Unlabelled(f"{rest}\0{reader.others}", reader.labels)


class _Reader:
    """Walks the nodes, since a value alone does not show the comments and aliases around it."""

    def __init__(self, block: str, is_listed: Callable[[str], bool]) -> None:
        self._block, self._is_listed = block, is_listed
        self.labels: dict[str, str] = {}
        self.cuts: list[tuple[int, int]] = []
        self.others: list[str] = []

    def read(self, mapping: yaml.Node, prefix: str) -> None:
        for key, value in mapping.value:
            name, start = f"{prefix}{key.value}", key.start_mark.index
            if not self._is_plain(key, value):
                self.others.append(self._block[start : key.end_mark.index])
            elif isinstance(value, yaml.MappingNode) and value.value:
                self._read_inner(key, value, name)
            elif self._is_listed(name) and self._is_short(value):
                self.labels[name] = self._typed(value)
                self.cuts.append((start, value.end_mark.index))
            else:
                self.others.append(name)

    def _read_inner(self, key: yaml.Node, mapping: yaml.MappingNode, name: str) -> None:
        """A mapping that holds only labels goes with them."""
        others, cuts = len(self.others), len(self.cuts)
        self.read(mapping, f"{name}.")
        if len(self.others) > others:
            return
        if not mapping.flow_style:
            self.cuts.append((key.start_mark.index, key.end_mark.index + 1))
        elif "#" not in self._typed(mapping):
            self.cuts[cuts:] = [(key.start_mark.index, mapping.end_mark.index)]

    def _is_plain(self, key: yaml.Node, value: yaml.Node) -> bool:
        """Says that a pair has a simple name, and no anchor, alias, tag or comment that gives it other uses."""
        between = self._block[key.end_mark.index : value.start_mark.index]
        name = self._typed(key).strip("\"'")
        is_named = _KEY.fullmatch(name) and key.value == name
        is_marked = self._typed(value).startswith(("&", "!"))
        return bool(is_named and re.fullmatch(r":\s*", between)) and not is_marked

    def _is_short(self, value: yaml.Node) -> bool:
        if not isinstance(value, yaml.ScalarNode) or value.style in ("|", ">"):
            return False
        typed = self._typed(value)
        is_short = len(typed) <= LONGEST_VALUE and len(value.value.split()) <= MOST_WORDS
        # Some agents end the front matter at any three hyphens.
        return is_short and (typed + value.value).isprintable() and "---" not in typed

    def _typed(self, node: yaml.Node) -> str:
        return self._block[node.start_mark.index : node.end_mark.index]


def _without(block: str, start: int, end: int) -> str:
    """Cuts a span, along with its line if nothing else is on it."""
    line_start = block.rfind("\n", 0, start) + 1
    line_end = block.find("\n", end) + 1 or len(block)
    if (block[line_start:start] + block[end:line_end]).strip():
        return block[:start] + block[end:]
    return block[:line_start] + block[line_end:]
