import pytest

from sage_action.cases.checks import CHECKS, Options
from sage_action.cases.command import read_grader
from sage_action.cases.judge import read_judgement
from sage_action.runners.calls import CallFailed, Transcript
from sage_action.runners.shell import Answered

OPTIONS = Options(("Bug", "spam", "not spam"), tolerance=0.1)


@pytest.mark.parametrize(
    ("grader", "expected", "right", "wrong"),
    [
        ("equals", "Café", [" CAFE\u0301\n"], ["Café.", ""]),
        ("contains", "bug", ["A BUG!"], ["bu g"]),
        ("regex", r"^\d+$", ["12\n"], ["12 apples"]),
        ("label", "bug", ["Category: Bug", "**bug**, a bug", "_Bug_"], ["Bug or spam", "debugging", ""]),
        ("label", "not spam", ["It is not spam."], ["spam"]),
        (
            "number",
            "1200",
            ["3 × 400 = $1,200.", "1199.9", "1.2e3"],
            ["1200 or 7", "-1200", "none", "1200.11"],
        ),
        ("number", "-0.5", ["−.5"], ["2-0.5"]),
        (
            "json",
            '{"a": [1, true]}',
            ['{"a":[1.0,true]}', 'Here:\n```json\n{"a": [1, true]}\n```'],
            ['{"a": [1, 1]}', "{"],
        ),
    ],
)
def test_replies(grader, expected, right, wrong):
    test = CHECKS[grader](expected, OPTIONS)
    assert [reply for reply in right + wrong if test(reply) is None] == right


@pytest.mark.parametrize(
    ("grader", "expected"), [("number", "3,5"), ("json", "{"), ("label", "ham"), ("regex", "[")]
)
def test_an_expected_value_that_cannot_be_used(grader, expected):
    with pytest.raises(ValueError, match=r"is not"):
        CHECKS[grader](expected, OPTIONS)


@pytest.mark.parametrize(
    ("code", "output", "score"),
    [(0, "", 1), (1, "", 0), (0, "FAIL", 0), (0, "0.5", 0.5), (0, '{"passed": false}', 0)],
)
def test_a_graders_answer(code, output, score):
    assert read_grader(Answered(code, output, "")).score == score


@pytest.mark.parametrize(
    "done", [(1, "", "Traceback"), (2, "", ""), (None, "", ""), (0, "95", ""), (0, "{}", ""), (0, "nan", "")]
)
def test_a_grader_that_breaks_is_no_fail(done):
    with pytest.raises(CallFailed):
        read_grader(Answered(*done))


@pytest.mark.parametrize(
    "text", ["", "yes", '{"results": []}', '{"results": [{"passed": "maybe"}]}', '{"results": [3]}', "[1]"]
)
def test_an_unreadable_judgement_is_no_fail(text):
    with pytest.raises(CallFailed):
        read_judgement(Transcript(text), ("Is short",))
