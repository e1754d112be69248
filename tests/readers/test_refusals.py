"""A refusal names the tool and a way that works. Running a finished suite again is no such way."""

import json

import pytest

from sage_action.errors import ResultsError
from sage_action.readers import FORMATS
from sage_action.readers.refusals import TOOLS
from tests.support.results import read_text


def test_every_format_has_a_tool():
    assert FORMATS.keys() <= TOOLS.keys()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"eval_id": 1, "skill": "pdf", "tasks": 3}, "waza.*convert it to rows.*'waza run -o'"),
        ({"eval_id": 1, "skill": "pdf", "tasks": []}, "results of waza.*no filter"),
        ({"evals": [{"id": 1, "prompt": "Hi"}]}, "skill-creator's cases.*'cases' in sage.yml"),
        ([{"query": "Hi", "should_trigger": True}], "trigger queries.*'cases' in sage.yml"),
        ({"n_items": 3, "hard": 0.5}, "SkillOpt's totals.*results.jsonl"),
        (dict.fromkeys(("SchemaVersion", "Suite", "Cases", "Aggregates")), "claude plugin eval.*case of its"),
        ("<promptfoo/>", "promptfoo export eval latest"),
        ('{"results": [', "Give the whole file"),
    ],
)
def test_refusals(tmp_path, content, said):
    with pytest.raises(ResultsError, match=said) as refusal:
        read_text(tmp_path, content if isinstance(content, str) else json.dumps(content))
    assert "again" not in refusal.value.remedy
