import json
import random
from contextlib import suppress

import pytest

from sage_action.cases.case import Case
from sage_action.cases.reading import read_cases
from sage_action.errors import ConfigError

ROWS = [
    {"id": 7, "input": "Is it, é?", "expected": "no", "tags": ["a", "b"]},
    {"id": "x", "input": "2", "expected": "007"},
]
CLEAN = [Case("7", "Is it, é?", "no", tags=("a", "b")), Case("x", "2", "007")]
FORMS = {
    "c.jsonl": "\n".join(map(json.dumps, ROWS)),
    "c.json": "\ufeff" + json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"cases": ROWS}),
    "c.yaml": "- {id: 7, input: 'Is it, é?', expected: no, tags: [a, b]}\n- {id: x, input: 2, expected: 007}",
    "c.csv": 'id,input,expected,tags\n7,"Is it, é?",no,"a,b"\nx,2,007,\n',
    "excel.csv": "\ufeffOur cases\r\n\r\n ID ;Input;Expected;Tags\r\n7.0;Is it, é?;no;a|b\r\n;;;\r\nx;2;007;\r\n",
}


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_cases(tmp_path / name, name)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_cases(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == CLEAN


def test_the_shapes_of_evals_json(tmp_path):
    checks = ["Is short", {"text": "Is kind"}, {"type": "contains", "value": "hi"}]
    row = {"id": 1, "prompt": "Q", "expected_output": "A", "assertions": checks, "files": ["evals/f.pdf"]}
    case = Case("1", "Q", None, "A", ("Is short", "Is kind"), (("contains", "hi"),), files=("evals/f.pdf",))
    assert read(tmp_path, "evals.json", json.dumps({"skill_name": "s", "evals": [row]})) == [case]
    assert read(tmp_path, "evals.json", '[{"question": "Q", "ground_truth": "A"}]') == [
        Case("Q", "Q", reference="A")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("[]", "no cases"),
        ('[{"id": 1}]', "case 1: the case has no input"),
        ('[{"input": "a"}, {"input": "a"}]', "twice"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        read(tmp_path, "c.json", text)


@pytest.mark.parametrize("name", FORMS)
def test_damage_gives_cases_or_a_message(tmp_path, name):
    rng = random.Random(name)
    for _ in range(150):
        data = bytearray(FORMS[name].encode())
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 9, 99])] = rng.choice(
            [b"", b"\xff", b"\0", b'"', b"[", b"}", b"\n", b"null", b": "]
        )
        with suppress(ConfigError):
            assert all(case.id and isinstance(case.input, str) for case in read(tmp_path, name, bytes(data)))


def test_long_questions_that_start_alike_are_two_cases(tmp_path):
    path = tmp_path / "cases"
    path.write_text("question,ground_truth\n" + "".join(f"{'word ' * 40}{n},a\n" for n in range(2)))
    assert len({case.id for case in read_cases(path, "cases.csv")}) == 2


def test_a_fence_above_the_json_is_named(tmp_path):
    (tmp_path / "cases").write_text('```json\n[{"input": "a", "expected": "b"}]\n```')
    with pytest.raises(ConfigError, match="code fence"):
        read_cases(tmp_path / "cases", "evals.json")
