"""An outage that a harness wrote down as a wrong answer is unknown."""

import json
from xml.sax.saxutils import quoteattr

import pytest

from sage_action.readers.outage import check_broke
from tests.support.results import read_text


def junit_status(folder, message, inner=""):
    failure = f"<failure message={quoteattr(message)}>a_test.go:1: </failure>"
    if ".go:" in message:
        failure = f'<failure message="Failed">{message.replace("<", "&lt;")}</failure>'
    return (
        read_text(folder, f'<testsuite><testcase name="a">{failure}{inner}</testcase></testsuite>')
        .trials[0]
        .status
    )


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("AssertionError: assert '' == 'billing'", "error"),
        ("assert 'billing' in '\\n'", "error"),
        ("assert 429 == 200", "error"),
        ("assert 'API Error: 529 Overloaded' == 'billing'", "error"),
        ("AssertionError: Error: 529 overloaded_error\nassert 1 == 0", "error"),
        ("AssertionError: expected '' to be 'billing'", "error"),
        ('Error: expect(received).toBe(expected)\n\nExpected: "a"\nReceived: ""', "error"),
        ('a_test.go:1: got "", want "billing"', "error"),
        ("a_test.go:1: got 503, want 200", "error"),
        ("a_test.go:1: ask: x509: certificate signed by unknown authority", "error"),
        ("a_test.go:1: ask: no choices in response", "error"),
        ('a_test.go:1: ask: model "m" not found', "error"),
        ("a_test.go:1: invalid character '<' looking for beginning of value", "error"),
        ("assert 'billing' == ''", "fail"),
        ("assert 429 == 430", "fail"),
        ("assert 'Service unavailable' in 'All is well'", "fail"),
        ('a_test.go:1: got "billing", want ""', "fail"),
        ('a_test.go:1: got "renew the x509: certificate", want "billing"', "fail"),
    ],
)
def test_junit(tmp_path, message, expected):
    assert junit_status(tmp_path, message) == expected


def test_an_empty_value_is_a_fail_beside_a_recorded_reply(tmp_path):
    recorded = '<properties><property name="output" value="Hello"/></properties>'
    assert junit_status(tmp_path, "assert '' == 'billing'", recorded) == "fail"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"output": ""}, "error"),
        ({"output": "Credit balance is too low"}, "error"),
        ({"reason": "API error: 503"}, "error"),
        ({"output": "bil", "finish_reason": "length"}, "error"),
        ({}, "fail"),
        ({"output": None}, "fail"),
        ({"output": "", "tool_calls": [{}]}, "fail"),
        ({"output": "sales", "finish_reason": "stop"}, "fail"),
        ({"reason": "It never explains API error: 503"}, "fail"),
    ],
)
def test_native(tmp_path, fields, expected):
    assert read_text(tmp_path, json.dumps([{"id": 1, "passed": False} | fields])).trials[0].status == expected


@pytest.mark.parametrize(("output", "expected"), [("", "fail"), ("billing", "error")])
def test_an_output_column_that_is_never_filled_shows_no_outage(tmp_path, output, expected):
    run = read_text(tmp_path, f"id,passed,output\na,false,\nb,true,{output}\n")
    assert (run.trials[0].status, bool(run.warnings)) == (expected, not output)


@pytest.mark.parametrize(
    ("reason", "failed"),
    [
        ("openai.RateLimitError: Error code: 429", True),
        ("Error calling the judge: Connection error.", True),
        ("Traceback (most recent call last):\n  File 'a'\nhttpx.ConnectError: no", True),
        ("Traceback (most recent call last):\n  File 'a'\nNameError: x", False),
        ("SyntaxError: invalid syntax (answer.py, line 1)", False),
        ("Error: the program exited with status 1", False),
        ("Segmentation fault", False),
        ("KeyError: 'rate limit exceeded'", False),
        ("API error handling is missing.", False),
        ("Service unavailable is never mentioned.", False),
    ],
)
def test_the_reason_beside_a_clean_verdict(reason, failed):
    assert check_broke(reason) is failed
