"""Which variables reach a program, its commands and the store's key, and which errors end a run."""

import json

import pytest

from sage_action.config.cases import RunnerKeys
from sage_action.errors import ResultsError
from sage_action.runners.calls import CallFailed, Prompt
from sage_action.runners.programs.driver import PROGRAMS
from sage_action.runners.table import open_runner
from tests.runners.sites import ask
from tests.runners.test_program_runner import ANSWERS, calls, fake  # noqa: F401

# ruff: noqa: F811

SECRET = "dummy-secret-of-the-tests"
AWS = {"AWS_REGION": "north", "AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": SECRET}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", **AWS}
PLAIN = {"url": None, "key_env": None}


def provider(env, name="claude-code", **keys):
    return PROGRAMS[name](RunnerKeys(name, **keys), env).provider


@pytest.mark.parametrize(
    ("switch", "keys"),
    [("", {}), ("0", {}), ("1", {"url": "http://127.0.0.1:9"}), ("1", {"key_env": "MINE"})],
)
def test_a_clouds_variables_stay_out_unless_it_is_selected(switch, keys):
    chosen = provider(AWS | {"CLAUDE_CODE_USE_BEDROCK": switch}, **keys)
    assert chosen.key_env and not chosen.choices and not chosen.variables.keys() & BEDROCK.keys()


def test_a_cloud_gets_its_own_variables_and_no_other_key():
    others = {"ANTHROPIC_API_KEY": "a", "ANTHROPIC_AUTH_TOKEN": "b", "AZURE_CLIENT_SECRET": "c"}
    chosen = provider(BEDROCK | others)
    assert chosen.key_env is None and BEDROCK.items() <= chosen.variables.items()
    assert not chosen.variables.keys() & others.keys() and "AWS_SECRET_ACCESS_KEY" in chosen.secret_names


def test_copilot_never_sends_githubs_token_to_another_provider():
    chosen = provider({"COPILOT_GITHUB_TOKEN": SECRET}, "copilot", url="http://127.0.0.1:9")
    assert chosen.key_env is None and SECRET not in chosen.variables.values()


@pytest.mark.parametrize("listed", [False, True])
def test_the_stores_key_holds_what_changes_answers_and_no_credential(fake, listed):
    def recipe(**changed):
        env = BEDROCK | changed
        site = fake(ANSWERS, keys=PLAIN | {"env": list(env) if listed else []}, env=env, sandbox=False)
        return open_runner(site, site.base).recipe

    usual = recipe()
    assert SECRET not in repr(usual)
    assert usual == recipe(
        AWS_ACCESS_KEY_ID="another",
        AWS_SESSION_TOKEN="new",
        AWS_WEB_IDENTITY_TOKEN_FILE="/absent",
        ANTHROPIC_CUSTOM_HEADERS="Authorization: Bearer abc",
    )
    assert usual != recipe(AWS_REGION="south")
    assert usual != recipe(ANTHROPIC_DEFAULT_OPUS_MODEL="other")
    assert usual != recipe(ANTHROPIC_CUSTOM_HEADERS="X-Route: cheap")
    assert usual != recipe(CLAUDE_CODE_USE_BEDROCK="0", CLAUDE_CODE_USE_VERTEX="1")


@pytest.mark.parametrize(
    "content",
    [
        f"{SECRET}\n",
        f"[default]\nregion = eu-central-1\naws_secret_access_key = {SECRET}\n",
        json.dumps({"region": "eu-central-1", "source": {"headers": {"Authorization": f"Bearer {SECRET}"}}}),
        json.dumps({"private_key": f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n"}),
    ],
)
def test_a_file_of_credentials_is_readable_and_masked(fake, tmp_path, content):
    (file := tmp_path / "credentials").write_text(content)
    env = BEDROCK | {"AWS_SECRET_ACCESS_KEY": "", "AWS_SHARED_CREDENTIALS_FILE": file}
    site = fake('cat "$AWS_SHARED_CREDENTIALS_FILE" >&2; exit 1', keys=PLAIN, env=env)
    with pytest.raises(CallFailed, match=r"\*\*\*") as raised:
        ask(site)
    assert SECRET not in str(raised.value)
    assert ("eu-central-1" in str(raised.value)) == ("eu-central-1" in content)


def test_the_message_for_a_missing_key_names_the_subscriptions_token(fake):
    with pytest.raises(ResultsError, match=r"'ANTHROPIC_API_KEY' is not set.*CLAUDE_CODE_OAUTH_TOKEN"):
        ask(fake(ANSWERS, keys=PLAIN, env={"ANTHROPIC_API_KEY": ""}))


def retry(status, error, attempt=1, seconds=1):
    event = {"type": "system", "subtype": "api_retry", "error_status": status, "error": error}
    return f"echo '{json.dumps(event | {'attempt': attempt, 'retry_delay_ms': seconds * 1000})}'"


def test_an_empty_account_stops_this_call_and_the_next(fake):
    site = fake(f"{retry(400, 'billing_error')}; sleep 600")
    runner = open_runner(site, site.base)
    with pytest.raises(ResultsError, match=r"no credit left.*Add credit"):
        runner.run(Prompt("case", "Greet Ada.", {}, 0), lambda: None)
    with pytest.raises(ResultsError, match="no credit left"):
        runner.prepare()
    assert len(calls(site)) == 1


def test_a_short_wait_is_sat_out(fake):
    assert ask(fake(f"{retry(529, 'overloaded', attempt=8, seconds=40)}; {ANSWERS}")).text


@pytest.mark.parametrize(("wait", "cause"), [({"seconds": 3600}, "3,600 s"), ({"attempt": 9}, "9 times")])
def test_a_long_wait_is_not(fake, wait, cause):
    with pytest.raises(CallFailed, match=f"{cause}.*429"):
        ask(fake(f"{retry(429, 'rate_limit', **wait)}; sleep 600"))
