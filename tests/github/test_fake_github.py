import pytest

from sage_action.github.client import Client, GitHubError
from tests.support.fake_github import PAT, FakeGitHub


def test_a_request_that_breaks_the_description_fails_the_test(shared):
    with pytest.raises(AssertionError, match="OpenAPI"), FakeGitHub() as github:
        Client(github.url, PAT).once("POST", "/repos/acme/skills/statuses/abc", {"state": "green"})


def test_a_reply_that_breaks_the_description_fails_the_test(shared):
    with pytest.raises(AssertionError, match="OpenAPI"), FakeGitHub() as github:
        Client(github.url, PAT).get("/user")
        del github.requests[0].reply.body["login"]


def test_statuses_are_kept_and_oversized_comments_refused(github):
    client = Client(github.url, PAT)
    client.once("POST", "/repos/acme/skills/statuses/abc", {"state": "success"})
    assert github.statuses == [{"sha": "abc", "state": "success"}]
    with pytest.raises(GitHubError, match="too long"):
        client.once("POST", "/repos/acme/skills/issues/7/comments", {"body": "x" * 65_537})
