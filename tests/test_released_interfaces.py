"""Every name that version 1 made public still exists. The list in fixtures/v1 is never regenerated."""

import inspect
import json
import re
from pathlib import Path

import pytest
import yaml

from sage_action import api
from tests.support.repos import sage

ROOT = Path(__file__).parents[1]
RELEASED = json.loads((ROOT / "tests/fixtures/v1/interfaces.json").read_bytes())


def missing(released, current):
    return [name for name in released if name not in current]


def config_keys(schema, node, prefix=""):
    """Dotted paths, such as `skills.policy.alpha`, and the words that a key takes, such as `grader=json`."""
    if "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    for word in node.get("enum", []):
        yield f"{prefix.rstrip('.')}={word}"
    for inner in [*node.get("anyOf", []), *filter(None, [node.get("items")])]:
        yield from config_keys(schema, inner, prefix)
    for key, inner in node.get("properties", {}).items():
        yield prefix + key
        yield from config_keys(schema, inner, f"{prefix}{key}.")


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_flags(tmp_path, command):
    shown = sage(*command.split()[1:], "--help", cwd=tmp_path)
    assert shown.code == 0, shown.text
    # Only the left column counts, since one flag's description may mention another.
    column = " ".join(re.findall(r"^  (-\S+(?: \S+)*)", shown.stdout, re.MULTILINE))
    assert missing(RELEASED["commands"][command], re.findall(r"-[\w-]+", column)) == [], shown.stdout


@pytest.mark.parametrize("path", RELEASED["actions"])
def test_an_action_keeps_its_inputs_and_outputs(path):
    action = yaml.safe_load((ROOT / path).read_bytes())
    for part in ("inputs", "outputs"):
        assert missing(RELEASED[part], action[part]) == [], part


def test_the_configuration_keeps_its_keys():
    """Another test holds the schema to the code."""
    schema = json.loads((ROOT / "sage.schema.json").read_bytes())
    released = RELEASED["config"]
    under_a_skill = [f"skills.{key}" for key in released["settings"]]
    keys = [*released["top"], *released["settings"], *under_a_skill]
    assert missing(keys, set(config_keys(schema, schema))) == []


def test_the_python_api_keeps_its_names():
    released = RELEASED["python"]
    assert missing(released["names"], api.__all__) == []
    assert missing(released["names"], dir(api)) == []

    gate = api.Gate()
    for name, function in {"Gate": api.Gate, "Gate.decide": gate.decide, "Gate.choose": gate.choose}.items():
        assert missing(released["parameters"][name], inspect.signature(function).parameters) == [], name

    choice = gate.choose({"a": False}, [{"a": True}])
    for name, value in {"Choice": choice, "Decision": choice.decisions[0]}.items():
        assert missing(released["attributes"][name], dir(value)) == [], name
