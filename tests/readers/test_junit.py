import subprocess
import sys
from collections import Counter

import pytest

from sage_action.errors import ResultsError
from sage_action.readers import read
from sage_action.readers.outage import got_no_verdict
from tests.support.repos import environment
from tests.support.results import FIXTURES, read_text, statuses

JUNIT = FIXTURES / "junit"

SUITE = """
import pytest

@pytest.fixture
def leaky():
    yield
    raise OSError("teardown")

def test_evidence(record_property):
    record_property("input", "Where is it?")
    record_property("score", 0.5)
    print("shipping")

def test_wrong(): assert "rate limit" == "TimeoutError"
def test_outage(): raise ConnectionResetError()
def test_teardown(leaky): assert False

@pytest.mark.xfail
def test_known(): assert False

@pytest.mark.parametrize("a,b", [(1, 2), (2, 2), (1, 3)])
def test_grid(a, b): pass
"""


def run_pytest(folder, source):
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml", "-o", "junit_logging=all"]
    env = environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    return read(folder / "junit.xml")


def test_real_pytest(tmp_path):
    run = run_pytest(tmp_path, SUITE)
    assert {name.removeprefix("test_it::test_"): status for name, status in statuses(run).items()} == {
        "evidence": "pass",
        "wrong": "fail",
        "outage": "error",
        "teardown": "error",
        "known": "skip",
        "grid[1-2]": "pass",
        "grid[2-2]": "pass",
        "grid[1-3]": "pass",
    }
    first = run.trials[0]
    assert (first.input, first.output, first.score) == ("Where is it?", "shipping", 0.5)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_module", "incomplete run"),
        ("def test_a(): pass\ndef test_b(): raise KeyboardInterrupt", "interrupted"),
        ("", "holds no results"),
    ],
)
def test_an_aborted_pytest_run_is_refused(tmp_path, source, message):
    with pytest.raises(ResultsError, match=message):
        run_pytest(tmp_path, source)


def test_only_the_last_rerun_counts():
    run = read(JUNIT / "pytest-reruns.xml")
    assert Counter(trial.status for trial in run.trials) == {"pass": 15, "fail": 3}
    assert statuses(run)["evals.test_skill::test_label[merge-logins]"] == "fail"


def test_repeats_share_an_id():
    run = read(JUNIT / "pytest-repeat.xml")
    assert Counter(trial.repeat for trial in run.trials) == {0: 13, 1: 13, 2: 13}
    assert len(statuses(run)) == 13


def test_repeats_that_did_not_run_are_errors(tmp_path):
    cases = "".join(f'<testcase name="t[{name}]"/>' for name in ("a-1-2", "a-2-2", "b-1-2"))
    run = read_text(tmp_path, f'<testsuite name="pytest" tests="3">{cases}</testsuite>')
    assert [(trial.id, trial.status) for trial in run.trials[2:]] == [("t[b]", "pass"), ("t[b]", "error")]


def test_node():
    assert statuses(read(JUNIT / "node.xml")) == {
        "billing > refund": "pass",
        "billing > quoted": "fail",
        "billing > slow": "error",
        "billing > offline": "error",
        "billing > later": "skip",
        "billing > attachment": "skip",
        "account > refund": "fail",
    }


def test_vitest():
    found = statuses(read(JUNIT / "vitest.xml"))
    assert Counter(found.values()) == {"pass": 14, "fail": 5, "skip": 1}
    assert found["skill.test.mjs::billing > proration"] == "fail"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<testsuite><testcase name="a"/><testcase name="a"/></testsuite>', "twice"),
        ('<testsuite><testcase name="a"/>', "cut off"),
        ('<!DOCTYPE t [<!ENTITY e "x">]><testsuite/>', "entities"),
        pytest.param("<testsuite>" * 300 + "</testsuite>" * 300, "nested", id="deep"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(ResultsError, match=message):
        read_text(tmp_path, content)


@pytest.mark.parametrize(
    ("message", "outage"),
    [
        ("openai.RateLimitError: Error code: 429", True),
        ("httpx.ConnectError: [Errno 111]", True),
        ("requests.exceptions.HTTPError: 503 Server Error: for url", True),
        ("subprocess.TimeoutExpired: Command 'ask'", True),
        ("Failed: Timeout (>60.0s) from pytest-timeout.", True),
        ("Test timed out in 5000ms.", True),
        ("Failed: DID NOT RAISE <class 'TimeoutError'>", False),
        ("AssertionError: the timeout ticket went to sales", False),
        ("KeyError: 'rate limit'", False),
        ("json.decoder.JSONDecodeError: Expecting value: line 1 column 503", False),
    ],
)
def test_outages(message, outage):
    assert got_no_verdict(message, can_ask_again=False) is outage


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("KeyError: 'OPENAI_API_KEY'", "error"),
        ("openai.OpenAIError: The api_key client option must be set either by passing api_key", "error"),
        ("KeyError: 'label'", "error"),
        ("assert 'API key is missing' in reply", "fail"),
    ],
)
def test_an_exception_is_no_wrong_answer(tmp_path, message, status):
    xml = f'<testsuite><testcase name="a"><failure message="{message}"/></testcase></testsuite>'
    assert read_text(tmp_path, xml).trials[0].status == status


@pytest.mark.parametrize("name", ["results.trx", "results.xml"])
def test_other_xml_gets_advice_to_write_junit(tmp_path, name):
    (tmp_path / name).write_text('<TestRun><UnitTestResult testName="Tone" outcome="Passed"/></TestRun>')
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(ResultsError) as refused:
            read(path)
        assert "JUnit XML" in refused.value.remedy
