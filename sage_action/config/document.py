"""Reads YAML with no repeated keys, and values kept as typed."""

import re
from decimal import Decimal
from typing import Any

import yaml


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _as_typed(_: yaml.SafeLoader, node: yaml.Node) -> object:
    """Keeps all but JSON's spellings as text. YAML would read `no` as false, `007` as 7 and `1.10` as 1.1."""
    text: str = node.value
    if re.fullmatch(r"0|-?[1-9]\d{0,99}", text):
        return int(text)
    if re.fullmatch(r"-?\d*\.\d+([eE][-+]?\d{1,3})?", text):
        return Decimal(text)
    return {"true": True, "false": False}.get(text.lower(), text)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_typed)


def parse_yaml(content: bytes) -> Any:
    """Parses a document, or raises a ValueError whose message says where the fault is."""
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("it is not plain UTF-8 text") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
