"""A pass never rests on one old failure, and an outage clears no suspect."""

import pytest

from tests.support.cases import AGENT, case_project, lines
from tests.support.repos import CONFIG, GAIN, RUNNER, SKILL, project, sage, skill

NO_HARM = "policy: {mode: no-harm}\n"
# These read their variables unseen by the store's keys. After $CREDIT calls they answer wrongly, or exit with $THEN.
SPENT = '[ -n "$CREDIT" ] && : >> "$CALLS" && [ "$(wc -l < "$CALLS")" -ge "$CREDIT" ]'
AGENT_ON_CREDIT = f'if {SPENT}; then echo null; exit "${{THEN:-0}}"; fi\n{AGENT}'
RUNNER_ON_CREDIT = RUNNER.replace(
    '[ -z "$CALLS" ]',
    f'if {SPENT}; then [ -z "$THEN" ] || exit "$THEN"; words=; fi\n'
    '[ -z "$SAGE_SUSPECTS" ] || echo "$SAGE_SUSPECTS" > "$CALLS.suspects"\n[ -z "$CALLS" ]',
)


def cases_on_credit(folder, extra=""):
    return case_project(folder, "concurrency: 1\n" + extra, {"evals/agent.sh": AGENT_ON_CREDIT})


def command_on_credit(folder, extra=""):
    return project(folder, {"sage.yml": CONFIG + extra, "evals/run.sh": RUNNER_ON_CREDIT})


either = pytest.mark.parametrize("make", [cases_on_credit, command_on_credit])


def warnings(result):
    return " ".join(result.comparison["warnings"])


@either
@pytest.mark.parametrize("policy", ["", NO_HARM])
def test_a_base_stored_in_an_outage_is_run_afresh(tmp_path, make, policy):
    repo = make(tmp_path, policy)
    repo.sage("run", "--warm", CREDIT=0)
    result = repo.write({SKILL: skill(range(1, 9))}).run()
    assert (result.code, result.counts) == (1, (0, 2))
    assert "run afresh" in warnings(result)
    paid = repo.calls
    assert (repo.run().counts, repo.calls) == ((0, 2), paid)


@either
def test_a_stale_base_hides_no_regression_from_no_harm(tmp_path, make):
    repo = make(tmp_path, NO_HARM)
    repo.sage("run", "--warm", CREDIT=0)
    result = repo.write({SKILL: skill([1, 2])}).run()
    assert (result.code, result.counts, result.comparison["check"]["ground"]) == (1, (2, 0), "regression")
    assert sorted(result.comparison["findings"]["to_repair"]) == sorted(f"item-{n}" for n in range(3, 11))


def test_a_base_stored_under_another_model_is_run_afresh(tmp_path):
    agent = AGENT.replace("words=\n", "words=$KNOWN\n")
    repo = case_project(tmp_path, files={"evals/agent.sh": agent})
    repo.sage("run", "--warm")
    result = repo.write({SKILL: skill(range(1, 10))}).run(KNOWN=" " + skill(range(11, 21)).strip())
    assert (result.code, result.counts) == (1, (0, 1))


@pytest.mark.parametrize("name", ["SAGE_MODEL", "GITHUB_MODEL", "MODEL_KEY", "FIRST_PASS_MODEL"])
@pytest.mark.parametrize("naming", ["    setup: ': ${0}'\n", "    required_env: [{0}]\n"])
def test_every_variable_that_the_settings_name_is_in_the_key(tmp_path, name, naming):
    repo = project(tmp_path, {"sage.yml": CONFIG + naming.format(name)})
    for model, runs in (("small", 1), ("small", 1), ("big", 2)):
        repo.sage("run", "--warm", **{name: model})
        assert len(repo.calls) == runs


def test_a_command_is_told_the_three_wins_and_three_failures_to_recheck(tmp_path):
    repo = command_on_credit(tmp_path).write({SKILL: GAIN})
    assert (repo.run().code, repo.run().code, len(repo.calls)) == (0, 0, 3)
    numbers = [int(id.removeprefix("item-")) for id in (tmp_path / "calls.suspects").read_text().split()]
    assert sorted((11 <= n <= 16, n > 16) for n in numbers) == [(False, True)] * 3 + [(True, False)] * 3


def test_a_base_that_ran_before_the_model_was_up_is_run_afresh_in_the_same_run(tmp_path):
    cold = RUNNER.replace('[ -z "$CALLS" ]', '[ -s "$CALLS" ] || words=\n[ -z "$CALLS" ]')
    result = project(tmp_path, {"evals/run.sh": cold}).write({SKILL: skill(range(1, 9))}).run()
    assert (result.code, result.counts) == (1, (0, 2))


def test_stored_failures_hide_no_regression_behind_real_wins(tmp_path):
    repo = cases_on_credit(tmp_path)
    repo.commit({SKILL: skill([*range(1, 6), *range(11, 21)])})
    repo.sage("run", "--warm", CREDIT=10)
    result = repo.write({SKILL: skill(range(1, 11))}).run()
    assert (result.code, result.counts) == (1, (5, 10))


def test_grades_from_an_outage_of_the_grader_are_not_kept(tmp_path):
    grader = f"if {SPENT}; then exit 1; fi\ngrep -q Yes"
    repo = case_project(
        tmp_path, f"concurrency: 1\ngrader: {{command: sh grade.sh}}\n{NO_HARM}", {"grade.sh": grader}
    )
    repo.write({SKILL: skill(range(1, 10))})
    assert repo.run(CREDIT=52).code == 3
    (item,) = (item for item in repo.run().comparison["items"] if item["outcome"] == "regression")
    assert item["rounds"] == ["recurred"] * 4


@pytest.mark.parametrize(("stored", "calls"), [(False, 2), (True, 4)])
def test_a_small_fall_in_many_scores_is_net_harm(tmp_path, stored, calls):
    """No case changes its state, and none falls far enough to be a suspect. A stored base is run afresh first."""
    runner = """[ -n "$SAGE_SUSPECTS" ] || echo run >> "$CALLS"
    for n in $(seq 12); do echo "{\\"id\\": $n, \\"score\\": $(cat "$SAGE_SKILL/SKILL.md")}"; done > "$SAGE_RESULTS/r.jsonl"
    """
    repo = project(tmp_path, {"sage.yml": CONFIG + NO_HARM, "evals/run.sh": runner, SKILL: "0.9"})
    if stored:
        repo.sage("run", "--warm")
    for result in (repo.write({SKILL: "0.7"}).run(), repo.run()):
        assert (result.code, result.comparison["check"]["ground"], len(repo.calls)) == (1, "net_harm", calls)


def test_a_check_that_a_canned_reply_meets_is_no_sign_of_life(tmp_path):
    checks = [{"type": "contains", "value": "Yes"}, {"type": "not_contains", "value": "password"}]
    suite = lines({"id": f"item-{n}", "input": str(n), "assertions": checks} for n in range(1, 11))
    files = {"evals/agent.sh": AGENT_ON_CREDIT, "evals/cases.jsonl": suite}
    repo = case_project(tmp_path, "concurrency: 1\n" + NO_HARM, files).write({SKILL: skill(range(1, 10))})
    assert (repo.run(CREDIT=20).code, repo.run().code) == (3, 1)


def test_a_check_that_fails_is_not_rechecked(tmp_path):
    repo = case_project(tmp_path).write({SKILL: skill(range(4, 21))})
    assert (repo.run().code, len(repo.calls)) == (1, 40)


@pytest.mark.parametrize(("make", "credit"), [(cases_on_credit, 40), (command_on_credit, 2)])
def test_a_recheck_that_errs_is_no_pass_and_is_asked_again(tmp_path, make, credit):
    repo = make(tmp_path)
    repo.sage("run", "--warm")
    result = repo.write({SKILL: GAIN}).run(CREDIT=credit, THEN=1)
    assert (result.code, len(repo.calls)) == (3, credit)
    assert "recheck" in result.stdout
    assert (repo.run().code, len(repo.calls)) == (0, credit + (6 if make is cases_on_credit else 1))


@either
def test_a_recheck_beyond_the_budget_is_no_pass(tmp_path, make):
    repo = make(tmp_path, "max_calls: 20\n")
    repo.sage("run", "--warm")
    result = repo.write({SKILL: GAIN}).run()
    assert (result.code, "recheck" in result.stdout, "max_calls" in result.stdout) == (3, True, True)
    assert (repo.run().code, repo.run().counts) == (0, (6, 0))


def test_each_shard_rechecks_its_own_wins(tmp_path):
    repo = cases_on_credit(tmp_path)
    repo.sage("run", "--warm", CREDIT=0)
    repo.write({SKILL: skill(range(1, 9))})
    for number in "12":
        repo.sage("run", "--shard", f"{number}/2", "--out", tmp_path / "shards" / number)
    merged = sage("merge", "shards", "--json", cwd=tmp_path)
    assert (merged.code, merged.counts) == (1, (0, 2))
    assert "run afresh" in warnings(merged)


@pytest.mark.parametrize(("make", "credit"), [(cases_on_credit, 40), (command_on_credit, 2)])
@pytest.mark.parametrize(
    ("policy", "head"), [(NO_HARM, range(1, 10)), ("policy: {confirm_regressions: true}\n", range(3, 21))]
)
def test_an_outage_in_the_rounds_clears_nothing_and_is_not_stored(tmp_path, make, credit, policy, head):
    repo = make(tmp_path, policy).write({SKILL: skill(head)})
    result = repo.run(CREDIT=credit)
    assert result.code == 3 and "outage" in warnings(result)
    assert repo.run().code == 1


@either
def test_a_suite_that_measured_nothing_does_not_pass(tmp_path, make):
    result = make(tmp_path, NO_HARM).write({SKILL: GAIN}).run(CREDIT=0)
    assert (result.code, result.comparison["check"]["ground"]) == (3, "nothing_measured")


@pytest.mark.parametrize(("act", "state"), [(":", "unknown"), ('echo > "$SAGE_WORKSPACE/made.txt"', "fail")])
def test_an_empty_reply_is_an_answer_only_if_the_agent_did_something(tmp_path, act, state):
    agent = f'if [ "$SAGE_CASE_ID" = item-1 ]; then {act}; exit; fi\n{AGENT}'
    repo = case_project(tmp_path, files={"evals/agent.sh": agent}).write({SKILL: skill(range(1, 9))})
    for result in (repo.run(), repo.run()):
        first = result.comparison["items"][0]
        assert (first["base"]["state"], first["head"]["state"]) == (state, state)
