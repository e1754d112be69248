"""Where a file keeps its rows, and what it gives them all."""

import json

import pytest

from sage_action.cases.layouts import rows_in
from sage_action.cases.reading import read_cases
from sage_action.cases.recognising import holds_cases
from sage_action.errors import ConfigError


def test_wazas_trigger_set_loads_with_nothing_ignored():
    document = {
        "skill": "a",
        "should_trigger_prompts": [{"prompt": "Fill", "reason": "Asks for it", "confidence": "high"}],
        "should_not_trigger_prompts": [{"prompt": "Sum"}],
    }
    content = json.dumps(document).encode()
    found = read_cases(content, "trigger_tests.yaml")
    assert [(case.input, case.should_trigger) for case in found.cases] == [("Fill", True), ("Sum", False)]
    assert not found.ignored and holds_cases(content, "trigger_tests.yaml")


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"skill": "a", "examples": [{"prompt": "Q"}]}, "holds no cases. .* not known: 'examples'"),
        ({"suite": {"cases": [{"prompt": "Q"}]}}, "holds no cases. .* not known: 'suite'"),
        ({"triggers": {"yes": ["Q"]}}, "holds no cases. .* not known: 'triggers.yes'"),
        ({"evals": [], "samples": [{"prompt": "Q"}]}, "holds no cases. .* not known: 'samples'"),
        ([{"id": 1, "request": "Q", "expected": "A"}], "case 1: .* no input. .* not known: 'request'\\."),
        ({"request": "Q", "assertions": ["Is kind"]}, "case 1: .* no input. .* not known: 'request'\\."),
    ],
)
def test_a_refusal_names_what_is_not_known(document, said):
    with pytest.raises(ConfigError, match=said):
        read_cases(json.dumps(document).encode(), "evals.json")


@pytest.mark.parametrize("field", ["workspace", "setup", "command_mocks", "responder"])
def test_a_field_beside_the_cases_is_the_default_of_each(field):
    own = [{field: "own"}, {field: []}, {field: None}, {field.upper(): ""}]
    rows, ignored = rows_in({field: "shared", "evals": [{}, *own], "should_trigger": ["Q"]})
    assert [row for _, row in rows] == [{field: "shared"}, *own, {"input": "Q", "should_trigger": True}]
    assert ignored == []
    assert rows_in({field: "shared", "should_trigger": ["Q"]})[1] == [field]
