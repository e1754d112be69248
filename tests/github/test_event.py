import json

import pytest

from sage_action.errors import ConfigError
from sage_action.github.event import PullRequest, read_event, read_inputs


def payload(repo):
    return {
        "pull_request": {"number": 7, "head": {"sha": "h", "repo": repo}, "base": {"sha": "b", "ref": "main"}}
    }


@pytest.fixture
def env(tmp_path):
    (tmp_path / "event.json").write_text(json.dumps(payload(None)))
    return {
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_REPOSITORY": "acme/skills",
        "GITHUB_SHA": "m",
        "GITHUB_WORKSPACE": str(tmp_path),
    }


@pytest.mark.parametrize(
    ("repo", "fork"),
    [
        ({"full_name": "acme/skills", "fork": True}, False),
        ({"full_name": "other/skills"}, True),
        (None, True),
    ],
)
def test_a_pull_request(env, tmp_path, repo, fork):
    (tmp_path / "event.json").write_text(json.dumps(payload(repo)))
    event = read_event(env)
    assert event.pull_request == PullRequest(7, "h", "b", "main", fork)
    assert (event.sha, event.workspace, event.payload) == ("m", tmp_path, payload(repo))


def test_other_events_have_no_pull_request(env, tmp_path):
    (tmp_path / "event.json").write_text('{"merge_group": {}}')
    assert read_event(env | {"GITHUB_EVENT_NAME": "merge_group"}).pull_request is None


def test_urls_come_only_from_the_environment(env):
    event = read_event(env | {"GITHUB_RUN_ID": "5"})
    assert (event.api_url, event.server_url, event.run_url) == ("", "", None)
    urls = {"GITHUB_API_URL": "http://127.0.0.1/api/v3/", "GITHUB_SERVER_URL": "http://127.0.0.1/"}
    event = read_event(env | urls | {"GITHUB_RUN_ID": "5"})
    assert event.api_url == "http://127.0.0.1/api/v3"
    assert event.run_url == "http://127.0.0.1/acme/skills/actions/runs/5"


def test_a_missing_variable_is_named(env):
    for name in env:
        with pytest.raises(ConfigError, match=name):
            read_event(env | {name: ""})


@pytest.mark.parametrize("data", [None, b"", b"{", b"\xff", b"[]", b"{}", b'{"pull_request": {"number": 7}}'])
def test_an_unusable_payload(env, tmp_path, data):
    if data is not None:
        (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(ConfigError, match="payload"):
        read_event(env | {"GITHUB_EVENT_PATH": str(tmp_path / "bad.json")})


def test_inputs():
    env = {"INPUT_COMMENT-KEY": " a\n", "INPUT_COMMENT_KEY": "", "INPUT_CACHE_DIR": "c", "INPUT_TAU": " "}
    assert read_inputs(env | {"PATH": "/bin"}) == {"comment-key": "a", "cache-dir": "c"}
