import json
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.cases import AGENT, AGENT_CONFIG, case_project
from tests.support.repos import COMMAND, CONFIG, GAIN, PROGRAM, RUNNER, SKILL, TRADE, environment, project
from tests.support.workflow import PullRequest, run_action


@pytest.fixture(params=[project, case_project])
def either(request, tmp_path):
    return request.param(tmp_path).write({SKILL: GAIN})


def paid(result):
    return [usage["calls"] for usage in result.comparison["usage"].values()]


def with_recheck(repo):
    """What a commit costs from an empty store. This command ignores SAGE_SUSPECTS, and runs in full."""
    return [26 if (repo.path / "evals/cases.jsonl").exists() else 40, 20]


def entries(repo):
    return list((repo.path.parent / "cache").rglob("*.json"))


def test_unchanged_content_replays_and_a_new_edit_pays_only_for_head(either):
    first, again = either.run(), either.write({"README.md": ""}).run("--tau", "0.2")
    assert (paid(first), paid(again), again.comparison["items"]) == (
        with_recheck(either),
        [0, 0],
        first.comparison["items"],
    )
    assert again.comparison["usage"]["head"]["from_store"] == 20
    assert paid(either.write({SKILL: TRADE}).run()) == [0, 20]
    assert paid(either.run("--no-cache")) == [20, 20]


def test_a_head_run_never_becomes_a_base(either):
    either.run()
    either.commit({})
    assert paid(either.write({SKILL: TRADE}).run()) == [20, 20]


@pytest.mark.parametrize("damage", ["cut", "flipped", "expired"])
def test_a_damaged_or_expired_entry_is_a_miss(either, damage):
    either.run()
    for path in entries(either):
        text = path.read_text()
        path.write_text(
            {
                "cut": text[:-5],
                "flipped": text.replace('"No"', '"Yes"')
                .replace('"Yes"', '"YES"')
                .replace('"fail"', '"pass"'),
                "expired": text.replace(str(json.loads(text)["created"]), str(time.time() - 15 * 86400)),
            }[damage]
        )
    result = either.run()
    assert (paid(result), result.counts) == (with_recheck(either), (6, 0))


@pytest.mark.parametrize(("narrow", "calls"), [("", [40, 20]), ("suite_files: [evals]", [0, 0])])
def test_the_key_covers_the_whole_tree_unless_narrowed(tmp_path, narrow, calls):
    repo = project(tmp_path, {"sage.yml": CONFIG + narrow})
    repo.write({SKILL: GAIN}).run()
    repo.git("stash", "-q")
    repo.commit({"lib.py": ""})
    assert paid(repo.write({SKILL: GAIN}).run()) == calls


@pytest.mark.parametrize("other", ["skills/b/SKILL.md", "ungated/SKILL.md", "prompts/other.md"])
def test_a_narrowed_key_still_covers_the_other_skills(tmp_path, other):
    config = f"skills: [skills/*, prompts/other.md]\ncommand: {COMMAND}\nsuite_files: [evals]\n"
    repo = project(tmp_path, {"sage.yml": config, "prompts/other.md": "1", other: "1"})
    repo.write({SKILL: TRADE}).run()
    repo.git("stash", "-q")
    repo.commit({other: "2"})
    assert paid(repo.write({SKILL: TRADE}).run()) == [20, 20]


def test_a_variable_that_the_command_names_is_part_of_the_key(repo):
    repo.write({SKILL: GAIN})
    command = "--command", f"{COMMAND} $MODEL $API_KEY"
    runs = [repo.run(*command, MODEL=model, API_KEY=key) for model, key in ("a1", "a2", "b2")]
    assert [paid(run) for run in runs] == [[40, 20], [0, 0], [40, 20]]


def test_changing_only_a_grader_regrades_without_asking(tmp_path):
    repo = case_project(tmp_path, "grader: {command: sh grade.sh}", {"grade.sh": "false"})
    assert repo.write({SKILL: GAIN}).run().counts == (0, 0)
    for change, counts, rechecks in (
        ({"grade.sh": "grep -q No"}, (0, 6), 0),
        ({"grade.sh": None, "sage.yml": AGENT_CONFIG}, (6, 0), 6),
    ):
        repo.git("checkout", "-q", ".")
        repo.commit(change)
        result = repo.write({SKILL: GAIN}).run()
        assert (result.counts, paid(result)) == (counts, [rechecks, 0])


def test_an_error_is_asked_again_and_nothing_else_is(tmp_path):
    repo = case_project(
        tmp_path, files={"evals/agent.sh": f'[ "$SAGE_CASE_ID" != "$DOWN" ] || exit 1\n{AGENT}'}
    )
    assert repo.write({SKILL: GAIN}).run(DOWN="item-1").code == 3
    result = repo.run()
    assert (result.code, paid(result)) == (0, [1 + 6, 1])  # The error, and the recheck.


def test_a_second_run_of_a_command_fills_gaps_but_cannot_reroll(tmp_path):
    spoil = '[ -n "$SAGE_SUSPECTS" ] || sed -i.bak "$SPOIL" "$SAGE_RESULTS/results.jsonl"'
    repo = project(tmp_path, {"evals/run.sh": RUNNER + spoil}).write({SKILL: GAIN})
    assert repo.run(SPOIL='1s/"passed": true/"error": "down"/').code == 3
    result = repo.run(SPOIL="s/false/true/")
    assert (result.code, result.counts) == (0, (6, 0))


@pytest.mark.end_to_end
def test_a_killed_run_loses_no_finished_result_and_repeats_none(tmp_path):
    agent = (
        f'if [ "$(wc -l < "$CALLS")" -eq "$STALL" ]; then touch "$CALLS.half"; sleep 1; exit 1; fi\n{AGENT}'
    )
    repo = case_project(tmp_path, "concurrency: 1", {"evals/agent.sh": agent}).write({SKILL: GAIN})
    repo.calls_file.touch()
    env = environment(CALLS=repo.calls_file, STALL=25, XDG_CACHE_HOME=tmp_path / "cache", TMPDIR=tmp_path)
    with subprocess.Popen([*PROGRAM, "run"], cwd=repo.path, env=env, stderr=subprocess.DEVNULL) as process:
        while not Path(f"{repo.calls_file}.half").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    result = repo.run(STALL=-1)
    assert (result.counts, paid(result), len(repo.calls)) == ((6, 0), [6, 15], 46)


def test_no_secret_is_stored(tmp_path):
    repo = case_project(tmp_path, files={"evals/agent.sh": "echo $API_KEY"}).write({SKILL: GAIN})
    repo.run(API_KEY="sk-live-4242")
    assert {"sk-live" in path.read_text() for path in entries(repo)} == {False}


def test_a_store_in_git_is_refused(repo):
    repo.commit({".store/v1/planted.json": ""})
    assert repo.write({SKILL: GAIN}).run("--cache-dir", ".store").code == 2


def test_a_push_warms_the_store_for_pull_requests(repo, github, tmp_path):
    store = {"cache-dir": tmp_path / "store"}
    sha = repo.git("rev-parse", "main")
    assert run_action(repo, github, "push", {}, sha, store | {"warm": "true"}).code == 0
    pull = PullRequest(repo, github, {SKILL: GAIN})
    assert (pull.run(store).code, len(repo.calls), "20 saved by the store" in github.comments[0].body) == (
        0,
        3,  # Base, head and the recheck.
        True,
    )
    assert pull.run(store | {"warm": "true"}).code == 2


def test_a_run_in_a_broken_set_up_never_makes_wins(tmp_path):
    repo = project(
        tmp_path, {"evals/run.sh": '[ -n "$READY$MODEL_API_KEY" ] || SAGE_SKILL=/dev/null' + RUNNER}
    )
    assert repo.write({SKILL: GAIN}).run().counts == (0, 0)
    assert repo.run(MODEL_API_KEY="now it is set").counts == (6, 0)
    assert repo.write({SKILL: "1 2 3 4 5 6"}).run(READY=1).counts == (0, 4)
