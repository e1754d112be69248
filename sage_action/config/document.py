"""Reads YAML with no repeated keys, values kept as typed, and aliases that cannot grow without bound."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import yaml

MOST_VALUES = 500_000
MOST_CHARACTERS = 64 * 1024**2
_DEEPEST = 200


class Spelled(str):
    """A number or a truth value as it was typed, such as `.5` or `True`."""

    value: Decimal | bool


class _Extent(NamedTuple):
    """The size of a node once its aliases are written out."""

    values: int
    characters: int
    depth: int


class _Loader(yaml.SafeLoader):
    def __init__(self, content: bytes, keep_spelling: bool) -> None:
        super().__init__(content)
        self._keep_spelling = keep_spelling
        self._anchored: dict[str, _Extent] = {}
        self._values = self._characters = self._depth = self._deepest = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        """Counts as it reads, so that a document is refused before it is held."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if event.anchor not in self._anchored:
                raise _fault(f"the alias '*{event.anchor}' is inside its own anchor", event.start_mark)
            self._count(self._anchored[event.anchor], event.start_mark)
            return node
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(_Extent(1, len(getattr(event, "value", "")), 1), event.start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor:
            self._anchored[event.anchor] = _Extent(
                self._values - values, self._characters - characters, self._deepest - self._depth
            )
        self._deepest = max(self._deepest, deepest)
        return node

    def _count(self, extent: _Extent, mark: Any) -> None:
        self._values += extent.values
        self._characters += extent.characters
        self._deepest = max(self._deepest, self._depth + extent.depth)
        if self._deepest > _DEEPEST:
            raise _fault("it is nested too deeply", mark)
        if self._values > MOST_VALUES or self._characters > MOST_CHARACTERS:
            limit = f"{MOST_VALUES:,} values" if self._values > MOST_VALUES else "64 MiB of text"
            raise _fault(f"with any aliases written out, it is past the limit of {limit}", mark)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _fault(f"the key '{key.value}' is given twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def as_typed(self, node: Any) -> object:
        """Keeps all but JSON's spellings as text. YAML would read `no` as false, `007` as 7 and `1.10` as 1.1."""
        text = self.construct_scalar(node)
        if re.fullmatch(r"0|-?[1-9]\d{0,99}", text):
            return int(text)
        value: Decimal | bool
        if re.fullmatch(r"-?\d*\.\d+([eE][-+]?\d{1,3})?", text):
            value = Decimal(text)
        elif text.lower() in ("true", "false"):
            value = text.lower() == "true"
        else:
            return text
        if not self._keep_spelling:
            return value
        spelled = Spelled(text)
        spelled.value = value
        return spelled


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.as_typed)


class _QuickLoader(_Loader):
    """Takes its events from libyaml, and keeps every limit."""

    def __init__(self, content: bytes, keep_spelling: bool) -> None:
        super().__init__(b"", keep_spelling)
        parser = yaml.CBaseLoader(content)
        vars(self).update(
            {name: getattr(parser, name) for name in ("check_event", "peek_event", "get_event")}
        )


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def parse_yaml(content: bytes, *, keep_spelling: bool = False) -> Any:
    """Parses a document, or raises a ValueError whose message says where the fault is.

    With `keep_spelling`, decimal numbers and truth values are `Spelled`.
    """
    if len(content) > MOST_CHARACTERS:
        raise ValueError("it is larger than 64 MiB")
    if yaml.__with_libyaml__:
        # Python's parser accepts more, and names a fault better.
        with suppress(yaml.YAMLError, RecursionError):
            return _QuickLoader(content, keep_spelling).get_single_data()
    try:
        return _Loader(content, keep_spelling).get_single_data()
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = " (it holds non-breaking spaces, which YAML does not take for spaces)"
        spaced = re.search(rb"(?m)(^ *|:|^ *-)\xc2\xa0", content)
        raise ValueError(f"{line}{error.problem}{hint if spaced else ''}") from None
    except (yaml.YAMLError, OverflowError):
        raise ValueError("it is not plain UTF-8 text") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
