"""An outage's notice is told from an answer, even one about errors."""

import json
import random

import pytest

from sage_action.readers.notices import is_notice
from tests.support.results import read_text

CLAUDE = [
    "You've hit your limit",
    "You've hit your limit - resets Feb 4, 9pm (Africa/Johannesburg)",
    "You've hit your session limit · resets 9am (UTC)",
    "You’ve hit your weekly limit · resets Mon 12:00am",
    "  ⎿  You've hit your Opus limit · resets 3:45pm",
    "You've hit your Newmodel limit · resets 3:45pm",
    "You've hit your org's monthly spend limit · ask your admin",
    "You've hit your monthly spend limit. /model to switch models.",
    "You've reached your Fable 5 limit.",
    "You're out of extra usage · resets 5pm",
    "You're out of usage credits. Switch to another model to continue.",
    "Claude AI usage limit reached|1760000000",
    "Claude usage limit reached. Your limit will reset at 3pm (UTC).",
    "5-hour limit reached ∙ resets 3am",
    "Weekly limit reached",
    "Credit balance is too low\n",
    "Invalid API key · Please run /login",
    "Not logged in · Please run /login",
    "Execution error",
    "Request timed out",
    "API Error: 529",
    "API Error: Repeated 529 Overloaded errors",
    "API Error: 529 Overloaded. This is a server-side issue, usually temporary — try again in a moment.",
    "API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited",
    "API Error (Request timed out.) · Retrying in 1 seconds… (attempt 1/10)",
    "Failed to authenticate. API Error: 401 Invalid bearer token",
    'API Error: 500 {"type":"error","error":{"type":"api_error","message":"Internal server error"}}',
    '{"type":"result","subtype":"success","is_error":true,"result":"API Error: 529"}',
    "I'll read the file first.\n\nYou've hit your session limit · resets 9am (UTC)",
]
CODEX = [
    '"You\'ve hit your usage limit. Try again later."',
    "You've hit your usage limit. Try again at 3:05 PM.",
    "■ You've hit your usage limit for gpt-5. Switch to another model now, or try again later.",
    "[2026-01-05T10:00:00] ERROR: You've hit your usage limit. To get more access now, ask your admin.",
    "\x1b[31mERROR:\x1b[0m Quota exceeded. Check your plan and billing details.",
    "Your workspace is out of credits. Add credits to continue.",
    "You hit your spend cap set in your workspace. Increase your spend cap to continue.",
    "Selected model is at capacity. Please try a different model.",
    "We're currently experiencing high demand, which may cause temporary errors.",
    "exceeded retry limit, last status: 429 Too Many Requests",
    "stream disconnected before completion: error sending request",
    "unexpected status 401 Unauthorized: no, url: http://127.0.0.1:1/v1/responses",
    "The usage limit has been reached",
]
COPILOT = [
    "You've used all your Copilot Free chat requests for the month.",
    "✗ Sorry, you've hit a rate limit that restricts the number of Copilot model requests you can make "
    "within a specific time \n  period. Please try again in 58 hours.\n\n(Request ID: E942:3A5438)",
    "You've reached your weekly rate limit. Please wait for your limit to reset on April 20, 2026 at 2:00 AM",
    "You've hit your global rate limit. Please upgrade your plan or wait 6 seconds for your limit to reset.",
    "Sorry, you have been rate-limited. Please wait 2 minutes before trying again.",
    "✗ 402 You have no quota (Request ID: 0DAE:25E807)",
    '✘ Model call failed: {"message":"You have no quota"}\n\n✘ Quota exceeded. Upgrade to increase your limit:'
    "\n   https://example.com/plans\n\n✘ Execution failed: 402 You have no quota",
    "× Execution failed: Failed to get response from the AI model; retried 5 times",
    "Authentication failed with provider at http://127.0.0.1:1/v1 (HTTP 401).\n  Check your key.",
    "✗ 402 You have no quota\n\nTotal usage est: 0 Premium requests\nTotal duration (API): 0s",
]
SERVICES = [
    "Error: 429 Too Many Requests",
    "Error: 529",
    "503 Service Unavailable",
    "HTTP 502",
    "HTTP Error 503: Service Unavailable",
    "Rate limit exceeded. Please try again later.",
    "Rate limit reached for gpt-4o in organization org-1 on tokens per min. Please try again in 20s.",
    "You exceeded your current quota, please check your plan and billing details.",
    "The model is overloaded. Please try again later.",
    "Error: connect ECONNREFUSED 127.0.0.1:443",
    "Error: Request failed with status code 429",
    "[ERROR] Connection error.",
    "TypeError: fetch failed",
    "curl: (7) Failed to connect to localhost port 1",
    "openai.RateLimitError: Error code: 429",
    "anthropic.BadRequestError: Error code: 400 - {'type': 'error'}",
    "requests.exceptions.HTTPError: 503 Server Error: for url",
    "Traceback (most recent call last):\n  File 'a'\nhttpx.ConnectError: [Errno 111] Connection refused",
    "An error occurred (ThrottlingException) when calling the InvokeModel operation",
    '{"type":"error","error":{"type":"overloaded_error"}}',
    '[{\n  "error": {\n    "code": 429,\n    "status": "RESOURCE_EXHAUSTED"\n  }\n}]',
    "<html>\n<head><title>502 Bad Gateway</title></head>\n</html>",
]
INNOCENT = [
    "I added handling.\nAPI Error: 529 is now retried three times.",
    "API Error: 529 — the API is overloaded for a while. Wait, and retry with backoff.",
    "You've hit your rate limit because the loop sends 100 requests a second. Add a sleep.",
    "Retry on error: 429, 500 and 503.",
    "Error codes: 429, 529",
    "Test failed: 500 != 400",
    "The build failed: connection refused. Start the database first.",
    "",
    "529",
    "rate_limited",
    "Overloaded",
    "Failed: reply must mention the rate limit",
    "Error: the name is missing",
    "Error: 500 words were asked for",
    "500 words were asked for.",
    "429 - 29 = 400",
    "HTTP 529 means that the API is overloaded. Retry with backoff.",
    "429 Too Many Requests means that you should wait.",
    "429 Too Many Requests: the client sent more than the server allows.",
    "529 Overloaded. The servers are busy, so back off and retry.",
    "API Error: 529 is Anthropic's status for a busy service.",
    "API Error: 529 Overloaded indicates that the service is busy.",
    "API Error: 529 Overloaded\n\nWait a minute, and try again.",
    "API Error: 529 Overloaded\nThe servers are busy. Use exponential backoff.",
    "`API Error: 529` comes from a busy service.",
    "The log's last line is:\n\nAPI Error: 529 Overloaded",
    "Look for this line.\n```\nAPI Error: 529 Overloaded\n```",
    "# API Error: 529",
    "API error handling is missing.",
    "The API returned 503, so try again.",
    "Rate limits protect a service from bursts.",
    "Rate limit exceeded errors need a backoff.",
    "Rate limit reached? Wait for the window to reset.",
    "RateLimitError: raised when you send too many requests.",
    "Service unavailable is never mentioned.",
    "Connection refused usually points to a closed port.",
    "Missing API key check in the generated client.",
    "Overloaded methods share a name.",
    "Overloaded, the truck broke down.",
    "Server error pages should be friendly.",
    "You've hit your stride.",
    "You've reached your credit limit. Pay your balance to keep using the card.",
    "You have reached your storage limit, so delete some files.",
    "If you've hit your usage limit, wait for it to reset.",
    "Your credit balance is $40.",
    "KeyError: 'rate limit exceeded'",
    "AssertionError: rate limit exceeded",
    "SyntaxError: invalid syntax (answer.py, line 1)",
    '{"error": "the name is missing"}',
    '{"label": "rate limit exceeded"}',
    '{"error": null, "status": 503}',
    "I can't help with getting around a rate limit.",
]


@pytest.mark.parametrize("text", CLAUDE + CODEX + COPILOT + SERVICES)
def test_a_notice(text):
    assert is_notice(text)
    assert is_notice(text, ["billing", "limit", "error", None])


@pytest.mark.parametrize("text", INNOCENT)
def test_an_answer(text):
    assert not is_notice(text)


def test_a_notice_is_an_answer_where_it_is_expected_or_quoted():
    chance = random.Random(0)
    for text in CLAUDE + CODEX + COPILOT + SERVICES:
        opening = chance.choice(["The log says", "If you see this, wait", "Print"])
        assert not is_notice(text, [text]), text
        assert not is_notice(f"{opening}:\n```\n{text}\n```"), text


@pytest.mark.parametrize(
    ("reply", "expected", "notice"),
    [
        ("429 Too Many Requests", "429", False),
        ("429 Too Many Requests", "It names the status 429.", False),
        ("503 Service Unavailable", "404 Not Found", False),
        ("Error: rate limit exceeded", "Prints a 'rate limit exceeded' message", False),
        ("API Error: 529 Overloaded", r"^API Error: \d+", False),
        ("API Error: 529 Overloaded", "529", True),
        ("API Error: 529 Overloaded", "It explains what API Error: 529 means.", True),
        ("You've hit your session limit · resets 9am", "429 Too Many Requests", True),
        ("503 Service Unavailable", "420", True),
    ],
)
def test_a_case_about_errors(reply, expected, notice):
    assert is_notice(reply, [expected]) is notice


@pytest.mark.parametrize("passed", [True, False])
def test_a_row_whose_reply_is_a_notice_is_unknown(tmp_path, passed):
    row = {"passed": passed, "output": "API Error: 529", "assertions": {"no apology": True}}
    rows = [row | {"id": "a"}, row | {"id": "b", "expected": "API Error: 529"}]
    notice, answer = read_text(tmp_path, json.dumps(rows)).trials
    assert (notice.status, notice.assertions, answer.graded) == ("error", None, True)
    assert "API Error: 529" in notice.reason


@pytest.mark.parametrize(
    ("message", "supplied", "run_by_the_gate"),
    [
        ("Failed: reply must mention the rate limit", "fail", "fail"),
        ("Failed: reply should say: rate limit exceeded", "fail", "fail"),
        ("Failed: the answer does not explain 429 Too Many Requests", "fail", "fail"),
        ("Failed: the timeout ticket went to sales", "error", "fail"),
        ("Failed: the call hit a rate limit", "error", "fail"),
        ("Failed: agent said: You've hit your session limit · resets 9am", "error", "error"),
        ("Failed: ask: 429 Too Many Requests", "error", "error"),
        ("Failed: Timeout (>60.0s) from pytest-timeout.", "error", "error"),
        ("assert 'ok' in \"You've hit your session limit · resets 9am\"", "error", "error"),
        ("assert 'API Error: 529 Overloaded' == 'API Error: 529'", "fail", "fail"),
    ],
)
def test_a_doubtful_failure_stands_only_where_the_gate_can_ask_again(
    tmp_path, message, supplied, run_by_the_gate
):
    message = message.replace('"', "&quot;")
    xml = f'<testsuite name="pytest"><testcase name="a"><failure message="{message}"/></testcase></testsuite>'
    assert read_text(tmp_path, xml).trials[0].status == supplied
    assert read_text(tmp_path, xml, can_ask_again=True).trials[0].status == run_by_the_gate
