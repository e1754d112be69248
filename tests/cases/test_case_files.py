import json
import random
from contextlib import suppress

import pytest

from sage_action.cases import reading
from sage_action.cases.case import Case
from sage_action.cases.reading import read_cases
from sage_action.config.load import parse_config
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


def read(name, text):
    return read_cases(text if isinstance(text, bytes) else text.encode(), name).cases


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_cases(name):
    assert read(name, FORMS[name]) == CLEAN


def test_the_shapes_of_evals_json():
    checks = ["Is short", {"text": "Is kind"}, {"type": "contains", "value": "hi"}]
    row = {"id": 1, "prompt": "Q", "expected_output": "A", "assertions": checks, "files": ["evals/f.pdf"]}
    case = Case("1", "Q", None, "A", ("Is short", "Is kind"), (("contains", "hi"),), files=("evals/f.pdf",))
    assert read("evals.json", json.dumps({"skill_name": "s", "evals": [row]})) == [case]
    assert read("evals.json", '[{"question": "Q", "ground_truth": "A"}]') == [Case("Q", "Q", reference="A")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("[]", "no cases"),
        ('[{"id": 1}]', "case 1: the case has no input"),
        ('[{"input": "a"}, {"input": "a"}]', "twice"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ConfigError, match=message):
        read("c.json", text)


@pytest.mark.parametrize("name", FORMS)
def test_damage_gives_cases_or_a_message(name):
    rng = random.Random(name)
    for _ in range(150):
        data = bytearray(FORMS[name].encode())
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 9, 99])] = rng.choice(
            [b"", b"\xff", b"\0", b'"', b"[", b"}", b"\n", b"null", b": "]
        )
        with suppress(ConfigError):
            assert all(case.id and isinstance(case.input, str) for case in read(name, bytes(data)))


def test_long_questions_that_start_alike_are_two_cases():
    table = "question,ground_truth\n" + "".join(f"{'word ' * 40}{n},a\n" for n in range(2))
    assert len({case.id for case in read("cases.csv", table)}) == 2


def test_a_fence_above_the_json_is_named():
    with pytest.raises(ConfigError, match="code fence"):
        read("evals.json", '```json\n[{"input": "a", "expected": "b"}]\n```')


@pytest.mark.parametrize("typed", [".5", "1.10", "0.0000001", "1.0e+3", "True", "0x1F", "12:30"])
def test_yaml_keeps_a_value_as_typed(typed):
    (case,) = read("c.yaml", f"- id: a\n  input: {typed}\n  expected: {typed}")
    assert (case.input, case.expected, type(case.expected)) == (typed, typed, str)


def test_a_yaml_mapping_becomes_json():
    (case,) = read("c.yaml", "- {id: 1.5, input: a, expected: {n: .5, ok: True}, tags: [2.5]}")
    assert (case.id, case.expected, case.tags) == ("1.5", '{"n":0.5,"ok":true}', ("2.5",))


def aliases(first, each, count):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {each.replace('@', f'*a{n}')}\n" for n in range(count)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (aliases("[x]", "[@, @, @]", 30), "past the limit"),
        (aliases("{x: y}", "{<<: [@, @, @]}", 30), "past the limit"),
        (aliases("x" * 9000, "[@, @]", 14), "past the limit"),
        (aliases("x", "[@]", 300), "too deeply"),
        ("&a [*a]", "its own anchor"),
        ("a: !!int [1]", "expected a scalar"),
        ("a: !!map [1]", "expected a mapping"),
        (r'a: "\UFFFFFFFF"', "UTF-8"),
    ],
    ids=range(8),
)
def test_yaml_that_cannot_be_held_is_refused(text, message):
    with pytest.raises(ConfigError, match=message):
        read("c.yaml", text)
    with pytest.raises(ConfigError, match=message):
        parse_config(text.encode(), "sage.yml")


def test_ordinary_aliases_work():
    cases = read("c.yaml", "- &one {input: a, expected: b}\n- {<<: *one, input: c}")
    assert cases == [Case("a", "a", "b"), Case("c", "c", "b")]


@pytest.mark.parametrize("name", [name for name in FORMS if name != "c.yaml"])
def test_too_many_cases_are_refused_before_any_is_held(monkeypatch, name):
    monkeypatch.setattr(reading, "MOST_CASES", 1)
    monkeypatch.setattr(reading, "case_of", None)
    with pytest.raises(ConfigError, match="past the limit"):
        read(name, FORMS[name])


def test_a_non_breaking_space_in_yaml_is_named():
    with pytest.raises(ConfigError, match="non-breaking"):
        read("c.yaml", "- id:\xa01\n  input: a")
