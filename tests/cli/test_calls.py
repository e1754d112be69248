"""Each call has a tree of its own, and no paid result is lost."""

from pathlib import Path

import pytest

from tests.support.cases import AGENT, case_project, cases, lines
from tests.support.repos import BASE, GAIN, SKILL, project, skill

FEW = {"evals/cases.jsonl": cases(3)}
UNTOUCHED = """
[ ! -e made ] && [ "$(cat notes.txt)" = old ] && [ ! -x notes.txt ] && [ "$(cat built/file)" = old ] &&
  [ "$(readlink link)" = notes.txt ] && echo yes || echo no
"""


@pytest.mark.parametrize(
    "act",
    [
        "mkdir -p made/deep; echo > made/deep/file",
        "echo new > notes.txt",
        "echo new > link",
        "chmod +x notes.txt",
        "rm notes.txt; mkdir notes.txt",
        "echo new > built/file",
        "rm -r built; ln -s evals built",
        "ln -sf sage.yml link",
    ],
)
def test_what_one_case_does_to_the_tree_reaches_no_other(tmp_path, act):
    files = FEW | {"evals/agent.sh": UNTOUCHED + act, "notes.txt": "old\n", "link": Path("notes.txt")}
    repo = case_project(tmp_path, "concurrency: 1\nsetup: mkdir built; echo old > built/file\n", files)
    assert repo.write({SKILL: GAIN}).run().comparison["ledger"]["both_pass"] == 3


def test_a_graders_setup_does_not_reinstall_base_in_the_middle_of_head(tmp_path):
    extra = 'setup: cp "$SAGE_SKILL/SKILL.md" "$CALLS.skill"\ngrader: {command: grep -q Yes}\n'
    agent = AGENT.replace("$SAGE_SKILL/SKILL.md", "$CALLS.skill")
    repo = case_project(tmp_path, extra, FEW | {"evals/agent.sh": agent})
    repo.sage("run", "--warm")
    assert repo.write({SKILL: "0\n"}).run().counts == (0, 3)


def test_timeout_bounds_a_case_suites_setup(tmp_path):
    repo = case_project(tmp_path, "setup: sleep 600\ntimeout: 1\n", FEW).write({SKILL: GAIN})
    result = repo.run()
    assert (result.code, repo.calls) == (3, [])
    assert "setup" in result.report["problems"][0]["cause"]


def test_a_reply_with_a_secret_outlives_a_failed_judge_but_not_the_secret(tmp_path):
    files = {
        "evals/cases.jsonl": lines([{"id": "a", "input": "a", "expectations": ["It names a database."]}]),
        "evals/agent.sh": 'echo >> "$CALLS"; echo "Use $DB_PASSWORD."',
        "evals/judge.sh": """[ -z "$DOWN" ] && echo '{"results": [{"passed": true}]}'""",
    }
    repo = case_project(tmp_path, "judge: sh evals/judge.sh\n", files).write({SKILL: GAIN})
    assert repo.run(DB_PASSWORD="postgres", DOWN=1).code == 3
    paid = len(repo.calls)
    for secret, calls in (("postgres", 2), ("postgres", 2), ("rotated-one", 4)):
        result = repo.run(DB_PASSWORD=secret)
        assert (result.comparison["ledger"]["both_pass"], len(repo.calls)) == (1, calls)
        assert result.comparison["items"][0]["head"]["output"] == "Use ***."
    stored = b"".join(path.read_bytes() for path in (tmp_path / "cache").rglob("*.json"))
    assert paid and b"Use " in stored and b"postgres" not in stored and b"rotated-one" not in stored


def test_a_store_that_cannot_be_written_is_refused_before_any_call(tmp_path):
    repo = case_project(tmp_path)
    (tmp_path / "store").mkdir()
    (tmp_path / "store/v1").touch()
    result = repo.sage("run", "--warm", "--cache-dir", tmp_path / "store")
    assert (result.code, repo.calls) == (2, [])
    assert "cannot be written" in result.stderr


@pytest.mark.parametrize("warm", [False, True])
def test_a_store_that_fails_in_the_middle_of_a_run_is_named(tmp_path, warm):
    agent = f'rm -rf "$CALLS.store/v1"; touch "$CALLS.store/v1"\n{AGENT}'
    settings = "concurrency: 1\nsandbox: false\n"
    repo = case_project(tmp_path, settings, FEW | {"evals/agent.sh": agent})
    store = ("--cache-dir", tmp_path / "calls.store")
    if warm:
        result = repo.sage("run", "--warm", *store)
        assert result.code == 3 and "could not keep 3" in result.text
    else:
        result = repo.write({SKILL: "1\n"}).run(*store)
        assert (result.code, result.counts) == (1, (0, 2))
        assert "could not keep" in " ".join(result.comparison["warnings"])


def test_skills_with_long_names_keep_their_results_apart(tmp_path):
    paths = [f"skills/{'обращение-' * 6}{n}/SKILL.md" for n in (1, 2)]
    config = "skills: [skills/*]\ncommand: sh evals/run.sh\n"
    repo = project(tmp_path, dict.fromkeys(paths, BASE) | {"sage.yml": config})
    assert repo.write(dict.fromkeys(paths, GAIN)).run("--out", tmp_path / "out").code == 0
    assert (
        len(list((tmp_path / "out/results").glob("*/*/results.jsonl"))) == 6
    )  # Both sides, and the recheck.


@pytest.mark.parametrize(("threshold", "state"), [(0.5, "pass"), (0.75, "pass"), (0.8, "fail")])
def test_threshold_applies_to_the_mean_of_a_cases_checks(tmp_path, threshold, state):
    checks = [{"type": "contains", "value": text} for text in ("Y", "e", "s", "No")]
    suite = {"evals/cases.jsonl": lines([{"id": "a", "input": "1", "assertions": checks}])}
    repo = case_project(tmp_path, f"threshold: {threshold}\n", suite).write({SKILL: GAIN})
    base = repo.run().comparison["items"][0]["base"]
    assert (base["state"], base["score"]) == (state, 0.75)


def test_repeats_that_an_early_stop_saved_are_not_called_flaky(tmp_path):
    extra = "repeats: 3\nstop_early: true\n"
    repo = case_project(tmp_path, extra, {"evals/cases.jsonl": cases(6), SKILL: "0\n"})
    result = repo.write({SKILL: skill(range(1, 7))}).sage("run", "--out", tmp_path / "out")
    page = (tmp_path / "out/comment.md").read_text("utf-8")
    assert result.code == 0 and "0/3 → 2/2" in page and "flaky" not in page


@pytest.mark.parametrize("outage", ["echo 'API Error: 529 Overloaded'", "echo down >> agent.log"])
def test_an_agents_outage_that_exits_0_is_unknown_and_not_stored(tmp_path, outage):
    agent = f'if [ "$SAGE_CASE_ID" = "$DOWN" ]; then {outage}; exit 0; fi\n{AGENT}'
    repo = case_project(tmp_path, files={"evals/agent.sh": agent, "evals/cases.jsonl": cases(2)})
    repo.write({SKILL: GAIN})
    assert [repo.run(DOWN=down).comparison["ledger"]["unknown"] for down in ("item-1", "")] == [1, 0]


def test_a_reasoning_section_that_the_case_asks_for_is_graded(tmp_path):
    files = {
        "evals/agent.sh": 'cat "$SAGE_SKILL/SKILL.md"',
        "evals/cases.jsonl": cases(1, expected="<reasoning>"),
    }
    repo = case_project(tmp_path, "grader: contains", files | {SKILL: "<reasoning>So.</reasoning>\nYes"})
    assert repo.write({SKILL: "Yes"}).run().counts == (0, 1)
