"""Events other than a plain pull request, and what GitHub's API can do wrong."""

import json

import pytest

from tests.support.fake_github import READ_ONLY, TOKEN, FakeGitHub
from tests.support.repos import CONFIG, GAIN, RUNNER, SKILL, TRADE, project
from tests.support.workflow import PullRequest, check_out, run_action


def test_the_merge_queue_gets_a_verdict_and_a_status_but_no_comment(repo, github):
    pull = PullRequest(repo, github, {SKILL: TRADE})
    assert (pull.queue({"status": "true"}).code, github.comments) == (1, [])
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(pull.merge_sha, "failure")]


def on_branch(repo, github, event, branch, inputs=None, **payload):
    payload["repository"] = {"default_branch": "main"}
    sha = repo.git("rev-parse", branch)
    step = run_action(repo, github, event, payload, sha, inputs, GITHUB_REF=f"refs/heads/{branch}")
    assert not github.requests
    return step.outputs["wins"], step.outputs["regressions"]


def test_a_push_to_the_default_branch_is_judged_against_what_was_there(repo, github):
    before = repo.git("rev-parse", "main")
    repo.commit({SKILL: GAIN})
    repo.commit({"README.md": ""})
    assert on_branch(repo, github, "push", "main", before=before) == ("6", "0")
    assert on_branch(repo, github, "workflow_dispatch", "main") == ("", "")
    assert on_branch(repo, github, "workflow_dispatch", "main", {"base": before}) == ("6", "0")
    assert on_branch(repo, github, "workflow_dispatch", "main", {"base": "none"}) == ("16", "0")


def test_a_push_to_a_branch_judges_the_whole_branch(repo, github):
    repo.git("switch", "-q", "-c", "edit")
    before = repo.commit({SKILL: TRADE})
    repo.commit({"README.md": ""})
    assert on_branch(repo, github, "push", "edit", before=before) == ("10", "3")
    assert on_branch(repo, github, "workflow_dispatch", "edit", {"base": "main"}) == ("10", "3")


@pytest.mark.parametrize("event", ["pull_request_target", "workflow_run", "issue_comment"])
def test_an_event_with_no_edit_checked_out_never_passes(repo, github, event):
    pull = PullRequest(repo, github, {SKILL: GAIN})
    step = run_action(repo, github, event, pull.payload, pull.base_sha, {"mode": "report"})
    assert (step.code, event in step.summary, repo.calls) == (2, True, [])


def test_a_run_for_an_outdated_commit_leaves_the_newer_comment(repo, github):
    pull = PullRequest(repo, github, {SKILL: GAIN})
    old = pull.payload, pull.merge_sha, None, check_out(repo, pull.merge_sha)
    pull.push({SKILL: TRADE})
    pull.run()
    assert run_action(repo, github, "pull_request", *old).code == 0
    assert ["Blocked" in comment.body for comment in github.comments] == [True]


def test_each_key_keeps_its_own_comment_and_status_on_an_enterprise_server(repo):
    with FakeGitHub(prefix="/api/v3") as github:
        pull = PullRequest(repo, github, {SKILL: GAIN})
        for key in ("linux", "macos 🍎", "linux"):
            pull.run({"comment-key": key, "status": "true"})
    assert len(github.comments) == 2
    assert {(s["sha"], s["context"], s["state"]) for s in github.statuses} == {
        (pull.head_sha, "sage-action/linux", "success"),
        (pull.head_sha, "sage-action/macos ", "success"),
    }


def test_a_read_only_token_gives_the_same_verdict_and_a_hint(repo, github):
    step = PullRequest(repo, github, {SKILL: GAIN}).run({"github-token": READ_ONLY, "status": "true"})
    assert (step.code, github.comments, "OK to merge" in step.summary) == (0, [], True)
    assert "pull-requests: write" in step.log


def test_a_fork_without_the_models_key_is_not_evaluated(tmp_path, github):
    repo = project(tmp_path, {"sage.yml": CONFIG + "required_env: MODEL_KEY"})
    step = PullRequest(repo, github, {SKILL: GAIN}, source="fork/skills").run(
        {"github-token": READ_ONLY}, MODEL_KEY=""
    )
    assert (step.code, repo.calls) == (3, [])
    assert all(
        text in step.summary for text in ("not evaluated", "MODEL_KEY", "push it to a branch", "sage-waive")
    )


@pytest.mark.parametrize(
    ("method", "fault", "how", "comments"),
    [
        ("GET", 502, {}, 1),
        ("POST", 500, {"stored": True}, 1),
        ("POST", "drop", {"stored": True}, 1),
        ("POST", "primary", {"wait": 0}, 1),
        ("POST", "secondary", {"wait": 1}, 1),
        ("POST", "primary", {"wait": 3600}, 0),
        ("POST", "forbidden", {}, 0),
    ],
)
@pytest.mark.usefixtures("github_pauses")
def test_a_fault_changes_no_verdict_and_duplicates_no_comment(repo, github, method, fault, how, comments):
    github.fail(method, "/comments", fault, **how)
    assert (PullRequest(repo, github, {SKILL: GAIN}).run().code, len(github.comments)) == (0, comments)


@pytest.mark.parametrize(("text", "code"), [(GAIN, 0), (TRADE, 1)])
@pytest.mark.usefixtures("github_pauses")
def test_an_unreachable_api_changes_no_verdict(repo, github, text, code):
    with FakeGitHub() as gone:
        pass
    step = PullRequest(repo, github, {SKILL: text}).run(GITHUB_API_URL=gone.url)
    assert (step.code, "could not post the comment" in step.log) == (code, True)


@pytest.mark.end_to_end
def test_secrets_reach_no_report(tmp_path, github):
    leaky = (
        RUNNER.replace("answer $ok", "$MODEL_API_KEY $DATABASE_URL $COPY $MAX_TOKENS")
        + 'echo "$MODEL_API_KEY"'
    )
    env = {"MODEL_API_KEY": "sk-live-4242", "DATABASE_URL": "pg://u:hunter2hunter2@db", "COPY": TOKEN}
    repo = project(tmp_path, {"evals/run.sh": leaky})
    step = PullRequest(repo, github, {SKILL: TRADE}).run(
        {"github-token": TOKEN}, MAX_TOKENS="12345678", **env
    )
    saved = json.dumps(step.report) + (step.workspace / "sage-report/comment.md").read_text()
    for text in (github.comments[0].body, step.summary, step.log, saved):
        assert "*** pg://u:***@db *** 12345678" in text
        assert not any(secret in text for secret in ("sk-live", "hunter2", TOKEN))


def test_thousands_of_regressions_fit_the_comment_and_the_summary(repo, github):
    pull = PullRequest(repo, github, {})
    workspace = check_out(repo, pull.merge_sha)
    for side in ("base", "head"):
        rows = [
            {"id": f"@all|{n}", "passed": side == "base", "output": "```\n</details>é" * 40}
            for n in range(6000)
        ]
        workspace.write({f"{side}.json": json.dumps(rows)})
    step = pull.run({"base-results": "base.json", "head-results": "head.json"}, workspace=workspace)
    assert (step.code, len(step.summary.encode()) < 2**20) == (1, True)
    assert all(
        "6,000 regressions" in text and "report.json" in text
        for text in (github.comments[0].body, step.summary)
    )
