"""Builds the JSON Schema of `sage.yml`, for editors. `make schema` writes it to sage.schema.json."""

import json
from typing import Any

import msgspec

from sage_action.config.settings import ConfigFile

_RANGES = {
    "lambda": {"minimum": 1, "maximum": 1000},
    "alpha": {"exclusiveMinimum": 0, "maximum": 1},
    "tau": {"minimum": 0, "maximum": 1},
    "dead_band": {"minimum": 0, "exclusiveMaximum": 1},
}


def schema() -> dict[str, Any]:
    """Describes the types, and also the short forms that loading accepts."""
    _, found = msgspec.json.schema_components([ConfigFile])
    for name in ("ConfigFile", "SkillEntry", "Policy"):
        found[name].pop("description", None)
        for key, spec in found[name]["properties"].items():
            if key in _RANGES:
                del spec["format"]
                spec |= {"type": "number", "default": float(spec["default"]), **_RANGES[key]}
            elif key == "policy":
                del spec["default"]
            elif key == "skills":
                spec["items"] = {"anyOf": [{"type": "string"}, spec["items"]]}
            elif spec.get("type") == "array":
                spec["anyOf"] = [spec["items"], {"type": spec.pop("type"), "items": spec.pop("items")}]
    top = found.pop("ConfigFile") | {"title": "sage.yml"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": found}


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2, ensure_ascii=False))
