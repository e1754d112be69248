import socket
import subprocess
import sys

import pytest

from sage_action.github.client import BUDGET, Client, Forbidden, GitHubError, NotFound
from tests.support.fake_github import PAT, READ_ONLY, TOKEN, FakeGitHub, Reply

THREAD = "/repos/acme/skills/issues/7/comments"


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def client(github, pauses):
    return Client(github.url, TOKEN, sleep=pauses.append)


def post(client, path):
    return client.retrying(lambda: client.once("POST", path, {"body": "hello"}))


def test_post_patch_get_and_delete(client):
    path = f"/repos/acme/skills/issues/comments/{post(client, THREAD)['id']}"
    client.once("PATCH", path, {"body": "two"})
    assert [comment["body"] for comment in client.get(THREAD)] == ["two"]
    client.delete(path)
    with pytest.raises(NotFound):
        client.delete(path)


def test_server_errors_are_retried_then_reported(github, client, pauses):
    github.fail("GET", THREAD, 502, times=7)
    with pytest.raises(GitHubError, match="502"):
        client.get(THREAD)
    assert client.get(THREAD) == []
    assert pauses == [1, 2, 4, 1, 2, 4]


@pytest.mark.parametrize(
    ("fault", "wait", "times", "expected"),
    [
        ("secondary", 17, 1, [17]),
        ("secondary", None, 2, [60, 120]),
        (Reply(429, b""), None, 1, [60]),
    ],
)
def test_a_secondary_limit_is_waited_out(github, client, pauses, fault, wait, times, expected):
    github.fail("POST", THREAD, fault, wait=wait, times=times)
    post(client, THREAD)
    assert pauses == expected
    assert len(github.comments) == 1


def test_the_primary_limit_is_waited_out_until_its_reset(github, client, pauses, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.0)
    github.fail("GET", THREAD, "primary", wait=30)
    assert client.get(THREAD) == []
    assert pauses == [31]


def test_a_distant_reset_ends_all_requests(github, client, pauses):
    github.fail("GET", THREAD, "primary", wait=3000)
    for _ in range(2):
        with pytest.raises(GitHubError, match="rate limit") as caught:
            client.get(THREAD)
        assert not isinstance(caught.value, Forbidden)
    assert (pauses, len(github.requests)) == ([], 1)


def test_all_calls_share_one_budget(github, client, pauses):
    with pytest.raises(GitHubError):
        for _ in range(10):
            github.fail("GET", THREAD, "secondary", wait=70)
            client.get(THREAD)
    assert pauses == [70, 70]
    assert sum(pauses) <= BUDGET


def test_a_refusal_after_a_passing_fault_ends_the_tries(github, client, pauses):
    github.fail("GET", THREAD, 502)
    github.fail("GET", THREAD, 404)
    with pytest.raises(NotFound):
        client.get(THREAD)
    assert pauses == [1]


def test_a_request_that_works_imports_no_retry_library(github):
    script = f"""
import sys
from sage_action.github.client import Client
Client({github.url!r}, {TOKEN!r}).get({THREAD!r})
print("tenacity" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_permission_refusal_is_not_retried(github):
    with pytest.raises(Forbidden) as caught:
        post(Client(github.url, READ_ONLY), THREAD)
    assert "pull-requests: write" in caught.value.remedy
    assert len(github.requests) == 1


@pytest.mark.parametrize("fault", [500, "drop", "hang"])
def test_a_single_try_is_never_repeated(github, fault):
    github.fail("POST", THREAD, fault, stored=True)
    with pytest.raises(GitHubError):
        Client(github.url, TOKEN, timeout=1).once("POST", THREAD, {"body": "hello"})
    assert len(github.requests) == 1


@pytest.mark.parametrize("fault", ["hang", "drop", Reply(200, b"[", {"Content-Length": "9"})])
def test_a_get_without_a_whole_reply_is_repeated(github, pauses, fault):
    github.fail("GET", THREAD, fault)
    assert Client(github.url, TOKEN, sleep=pauses.append, timeout=1).get(THREAD) == []
    assert pauses[0] == 1


def test_an_unreachable_api_costs_one_short_pause(pauses):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{closed.getsockname()[1]}", TOKEN, sleep=pauses.append)
        for _ in range(3):
            with pytest.raises(GitHubError, match="connection"):
                client.get(THREAD)
    assert pauses == [1]


@pytest.mark.parametrize("url", ["", "not a url"])
def test_a_missing_api_url_fails_on_use(url):
    client = Client(url, TOKEN)
    with pytest.raises(GitHubError, match="GITHUB_API_URL"):
        client.get("/user")


def test_a_redirect_keeps_the_method_and_body(github, client):
    old = "/repos/acme/old-name/issues/7/comments"
    github.fail("POST", old, Reply(307, b"", {"Location": github.url + THREAD}))
    assert post(client, old)["body"] == "hello"


def test_a_redirect_loop_ends(github, client):
    github.fail("GET", THREAD, Reply(301, b"", {"Location": THREAD}), times=50)
    with pytest.raises(GitHubError, match="redirecting"):
        client.get(THREAD)


def test_redirects_and_links_stay_on_the_origin(github, client):
    with FakeGitHub() as other:
        github.fail("GET", THREAD, Reply(302, b"", {"Location": other.url + THREAD}))
        github.fail("GET", THREAD, Reply(200, [], {"Link": f'<{other.url}{THREAD}>; rel="next"'}))
        for _ in range(2):
            with pytest.raises(GitHubError, match="another server"):
                list(client.pages(THREAD))
    assert other.requests == []


def test_netrc_does_not_replace_the_token(github, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password else\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert Client(github.url, PAT).get("/user")["login"] == "maintainer"


@pytest.mark.parametrize("token", [TOKEN, f"{TOKEN}\nmore", f"{TOKEN}…"])
def test_the_token_stays_out_of_messages(github, token):
    github.fail("GET", THREAD, Reply(400, {"message": f"Cannot parse {token}"}))
    client = Client(github.url, token)
    with pytest.raises(GitHubError) as caught:
        client.get(THREAD)
    assert TOKEN not in f"{client!r} {caught.value!r}"


@pytest.mark.parametrize("token", ["", "expired"])
def test_a_bad_token_names_the_input(github, token):
    with pytest.raises(GitHubError, match="github-token"):
        Client(github.url, token).get(THREAD)


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", {"not": "a list"}])
def test_a_strange_reply_is_an_error(github, client, body):
    github.fail("GET", THREAD, Reply(200, body))
    with pytest.raises(GitHubError, match="GITHUB_API_URL"):
        list(client.pages(THREAD))
