"""A fail needs a graded answer, in every harness."""

import json
from xml.sax.saxutils import escape, quoteattr

import pytest

from sage_action.errors import ResultsError
from sage_action.readers import limits, read
from sage_action.readers.outage import grader_broke
from tests.readers.test_inspect import log, parse, sample
from tests.readers.test_lm_eval import rows
from tests.readers.test_promptfoo import FAIL, HEADER, lines, row
from tests.support.results import FIXTURES, read_text, statuses

CREDIT = "Your credit balance is too low"
TESTIFY = "    a_test.go:9: \n        \tError:      \t{}\n        \t            \t429 Too Many Requests\n"
NODE = "[Error [ERR_TEST_FAILURE]: no] {{ failureType: 'testCodeFailure', cause: {} }}"
VALLY = "Overall: FAIL (score: 0)\n\nGrader Details:\n  [FAIL] tone (score: 0): {}"


def status(folder, document, **options):
    text = document if isinstance(document, str) else json.dumps(document)
    return read_text(folder, text, **options).trials[0].status


def fixture(name):
    return json.loads((FIXTURES / name).read_text())


@pytest.mark.parametrize(
    ("suite", "kind", "message", "text", "expected"),
    [
        ("pytest", "", f"anthropic.BadRequestError: Error code: 400 - {CREDIT}", "", "error"),
        ("pytest", "", "subprocess.CalledProcessError: Command 'agent' died", "", "error"),
        ("pytest", "", "StopIteration", "", "error"),
        ("pytest", "", "Failed: Timeout (>60.0s) from pytest-timeout.", "", "error"),
        ("pytest", "", "Failed: wrong label", "ask(timeout=5)  # 429 Too Many Requests", "fail"),
        ("pytest", "", f"AssertionError: {CREDIT}", "", "fail"),
        ("pytest", "", "assert 'a' in 'not to throw'", "", "fail"),
        ("java", "com.anthropic.errors.BadRequestException", "400", "", "error"),
        ("java", "org.opentest4j.AssertionFailedError", "Request timed out", "", "fail"),
        ("vitest", "Error", "400 unheard-of trouble", "", "error"),
        ("vitest", "AssertionError", 'promise rejected "Error: 429" instead of resolving', "", "error"),
        ("vitest", "Error", "Snapshot `tone 1` mismatched", "", "fail"),
        ("node", "testCodeFailure", "no", NODE.format("SyntaxError [Error]: no"), "error"),
        ("node", "testCodeFailure", "no", NODE.format("'no'"), "error"),
        ("go", "", "Failed", TESTIFY.format("Received unexpected error:"), "error"),
        ("go", "", "Failed", TESTIFY.format("Not equal: "), "fail"),
        ("go", "", "Failed", "=== RUN   TestA\npanic: index out of range", "error"),
        ("go", "", "Failed", "=== RUN   TestA/timeout\n--- FAIL: TestA/timeout (0.00s)", "fail"),
        ("go", "", "Failed", "a_test.go:3: expected no error, got 429 Too Many Requests", "error"),
        ("vally", "GraderFailure", "tone: x", VALLY.format("Grader execution error: no"), "error"),
        ("vally", "GraderFailure", "tone: x", VALLY.format("It never names the rate limit."), "fail"),
        ("script", "", "wrong", "", "fail"),
        ("script", "", "the call failed", CREDIT, "error"),
    ],
)
def test_junit(tmp_path, suite, kind, message, text, expected):
    failure = f'<failure type="{kind}" message={quoteattr(message)}>{escape(text)}</failure>'
    xml = f'<testsuite name="{suite}"><testcase name="a">{failure}</testcase></testsuite>'
    assert status(tmp_path, xml) == expected


def test_real_jest():
    found = {
        name.rpartition(" ")[2]: each for name, each in statuses(read(FIXTURES / "junit/jest.xml")).items()
    }
    assert found == (
        dict.fromkeys(("passes", "(untitled)"), "pass")
        | dict.fromkeys(("quoted", "asserted", "equal", "custom"), "fail")
        | dict.fromkeys(("limited", "credit", "empty", "rejected", "threw", "slow"), "error")
    )


@pytest.mark.parametrize(
    ("name", "value"), [("output", ""), ("toolCalls", "0"), ("multiTrial.unscored", "true")]
)
def test_junit_properties_that_show_no_graded_answer(tmp_path, name, value):
    case = f'<testcase name="a"><properties><property name="{name}" value="{value}"/></properties></testcase>'
    assert status(tmp_path, f"<testsuite>{case}</testsuite>") == "error"


@pytest.mark.parametrize(
    ("reason", "broke"),
    [
        ("API error: 400 Bad Request", True),
        (CREDIT, True),
        ("Error code: 529 - {'type': 'error'}", True),
        ("Evaluation failed: KeyError: 'score'", True),
        ("Error calling the judge: Connection error.", True),
        ("The answer does not explain 429 Too Many Requests.", False),
        ("Failed to call the judge: 429 Too Many Requests", True),
        ("Failed: the reply omits the timeout flag", False),
        ("500 words were asked for.", False),
        ("Rate limits are never mentioned.", False),
        ("The reply failed the rubric: it is rude.", False),
        ("The reply failed to mention: the timeout setting.", False),
        ('Expected output "Error: rate limit exceeded" to equal "billing"', False),
    ],
)
def test_a_graders_reason(reason, broke):
    assert grader_broke(reason) is broke


def graded(*reasons, kind="llm-rubric", passed=False):
    parts = [{"pass": passed, "reason": reason, "assertion": {"type": kind}} for reason in reasons]
    return {"gradingResult": {"pass": passed, "componentResults": parts}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (FAIL | graded("API error: 503 Service Unavailable"), "error"),
        (FAIL | graded("Could not extract JSON from llm-rubric response"), "error"),
        (FAIL | graded("Custom function threw error: x is not defined"), "error"),
        (FAIL | graded("Python code execution failed: AssertionError: too long"), "fail"),
        (FAIL | graded("No output", "It is rude."), "fail"),
        (FAIL | graded("No output", "It is rude.") | {"testCase": {"threshold": 0.5}}, "error"),
        (graded("API error: 429", kind="not-llm-rubric", passed=True), "error"),
        (FAIL | {"response": {"output": " "}}, "error"),
        ({"response": {"output": ""}}, "error"),
        ({"response": {"output": ""}, "checks": [{"type": "equals", "value": ""}]}, "pass"),
        (FAIL | {"response": {"output": "", "metadata": {"toolCalls": [{}]}}}, "fail"),
        (FAIL | {"response": {"output": "I", "finishReason": "content_filter"}}, "error"),
        ({"failureReason": None}, "pass"),
        (FAIL | {"failureReason": None} | graded("It is rude."), "fail"),
        (FAIL | {"failureReason": None}, "error"),
    ],
)
def test_promptfoo(tmp_path, fields, expected):
    assert status(tmp_path, lines(row(0, **fields))) == expected


def test_promptfoos_score_is_no_grade_if_a_broken_judge_is_in_it(tmp_path):
    assert status(tmp_path, lines(row(0, **FAIL | graded("No output", "Rude."))), threshold=0.6) == "error"


@pytest.mark.parametrize(("kinds", "expected"), [("- llm-rubric", "error"), ("- g-eval\n- equals", "fail")])
def test_promptfoos_junit_cannot_show_that_a_judge_answered(tmp_path, kinds, expected):
    case = f'<testcase name="test 1: a"><failure>Failed assertions:\n{kinds}</failure></testcase>'
    xml = f'<testsuites name="promptfoo"><testsuite name="[m] prompt 1">{case}</testsuite></testsuites>'
    assert status(tmp_path, xml) == expected


@pytest.mark.parametrize("cells", ["y,FAIL,0,,No output,", ",FAIL,0,,Expected y,"])
def test_promptfoos_csv(tmp_path, cells):
    assert status(tmp_path, f"{HEADER}a,x,{cells}\n") == "error"


def deepeval(*cases):
    asked = {"name": "t", "input": "q", "actualOutput": "a", "success": False}
    return {"testCases": [asked | case for case in cases], "metricsScores": []}


RIGHT = {"name": "Match", "success": True, "score": 1}
WRONG = {"name": "Tone", "success": False, "score": 0}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"metricsData": [WRONG]}, "fail"),
        ({"metricsData": [WRONG | {"score": None}]}, "error"),
        ({"metricsData": [WRONG | {"reason": "RateLimitError: slow down"}]}, "error"),
        ({"metricsData": [WRONG], "actualOutput": ""}, "error"),
        ({"metricsData": [WRONG], "actualOutput": "", "toolsCalled": [{}]}, "fail"),
        ({"metricsData": [RIGHT]}, "error"),
        ({}, "error"),
        ({"trace": {"llmSpans": [{"metricsData": [WRONG]}]}}, "fail"),
        ({"expectationsData": {"success": False}}, "fail"),
        ({"expectationsData": {"success": True}, "success": True}, "pass"),
        ({"expectationsData": {"success": False, "error": "down"}, "metricsData": [RIGHT]}, "error"),
        ({"classifications": [{"name": "topic", "success": False}]}, "fail"),
        ({"classifications": [{"name": "topic", "error": "down"}], "metricsData": [RIGHT]}, "error"),
        ({"classifications": [{"name": "topic", "label": "x"}], "success": True}, "error"),
    ],
)
def test_deepeval(tmp_path, case, expected):
    assert status(tmp_path, deepeval(case)) == expected


def test_deepevals_assertions_on_one_reply_are_one_item(tmp_path):
    cases = [{"metricsData": [RIGHT], "success": True}, {"metricsData": [WRONG]}] * 2
    run = read_text(tmp_path, json.dumps(deepeval(*cases)))
    assert [(t.id, t.repeat, t.status) for t in run.trials] == [("t", 0, "fail"), ("t", 1, "fail")]


def reply(content, stop="stop"):
    return {
        "output": {"choices": [{"message": {"role": "assistant", "content": content}, "stop_reason": stop}]}
    }


def scored(**fields):
    return {"scores": {"s": {"value": "I"} | fields}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (reply(""), "error"),
        (reply([{"type": "reasoning", "reasoning": "billing"}], "max_tokens"), "error"),
        (reply("I", "content_filter"), "error"),
        (reply("", "model_length"), "fail"),
        (reply("") | {"messages": [{"role": "tool"}]}, "fail"),
        (reply("") | scored(value="N"), "fail"),
        (reply("Working") | {"limit": {"type": "time"}}, "fail"),
        (scored(reason="no_response"), "error"),
        (scored(reason="grader_failed"), "error"),
        (scored(explanation="Grade not found in model output: Hm"), "error"),
        (reply("KeyError: 'a'") | scored(explanation="KeyError: 'a'"), "fail"),
        (reply(CREDIT) | scored(value="C"), "error"),
    ],
)
def test_inspect(tmp_path, fields, expected):
    assert status(tmp_path, log(sample("a", "I", **fields))) == expected


@pytest.mark.parametrize(
    ("declared", "metric"),
    [({"scorer": "s", "score": "right"}, "s.right"), ({"score": "right"}, "s.right"), (None, "s")],
)
def test_only_a_declared_headline_picks_one_key(tmp_path, declared, metric):
    document = log(sample("a", {"right": 1, "brief": 0}), headline_metric=declared)
    run = parse(tmp_path, document | {"results": {"headline": {"scorer": "s", "score": "right"}}})
    assert (run.metric, run.trials[0].status) == (metric, "pass" if declared else "fail")


@pytest.mark.parametrize(
    "change", [{"output": ""}, {"assertions": {"Judge": {"value": False, "reason": "Judge error: 429"}}}]
)
def test_pydantic_evals(tmp_path, change):
    report = fixture("pydantic-evals/report.json")
    report["cases"][0].update(change)
    assert status(tmp_path, report) == "error"


@pytest.mark.parametrize(
    ("output", "feedback", "expected"),
    [
        ("", "Label not found", "error"),
        ("sales", "All prompts passed", "error"),
        ("sales", "Program exited with error: signal: killed", "error"),
        ("sales", "Program exited with error: exit status 1; stderr: Traceback\nKeyError: 'x'", "error"),
        ("sales", "Program exited with error: exit status 1; stderr: it omits the timeout", "fail"),
    ],
)
def test_waza(tmp_path, output, feedback, expected):
    outcome = fixture("waza/results.json")
    graders = {"label": {"passed": False, "score": 0, "feedback": feedback}}
    outcome["tasks"][0]["runs"][0].update(status="failed", final_output=output, validations=graders)
    assert status(tmp_path, outcome) == expected


@pytest.mark.parametrize(
    ("replies", "expected"), [([[""]], "error"), ([["x"]], "fail"), ([[[-1.5, False]]], "fail")]
)
def test_lm_eval(tmp_path, replies, expected):
    assert status(tmp_path, rows({"acc": 0}, resps=replies, metrics=["acc"])) == expected


@pytest.mark.parametrize(
    "document",
    [
        {"testCases": [7] * 3, "metricsScores": []},
        {"cases": [], "failures": [7] * 3},
        {"eval_id": "e", "skill": "s", "tasks": [7] * 3},
        log(planned=["a"]) | {"samples": [7] * 3},
        "<testsuite>" + "<testcase/>" * 3 + "</testsuite>",
    ],
)
def test_too_many_rows_are_refused_before_any_is_read(tmp_path, monkeypatch, document):
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(ResultsError, match="limit of 2 results"):
        status(tmp_path, document)
