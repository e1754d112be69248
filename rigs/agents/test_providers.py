"""Each real program against mocks of the gateways and clouds that it supports."""

import base64
import json
import struct
import zlib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

import pytest

from rigs.agents.install import search_path
from rigs.agents.mock import KEY, Request
from rigs.agents.wire import Say, encoded, messages
from sage_action.errors import ResultsError
from sage_action.runners.calls import CallFailed
from tests.runners.sites import ask, open_site
from tests.support.server import Server

NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}
SIGNING_KEY = "dummy-signing-key"
ON_BEDROCK = ["-c", "model_provider=amazon-bedrock"]


class Error(NamedTuple):
    status: int
    kind: str
    message: str
    headers: tuple = ()


def frame(event):
    """One message of AWS's binary event stream."""
    body = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    fields = {b":message-type": b"event", b":event-type": b"chunk", b":content-type": b"application/json"}
    head = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in fields.items()
    )
    start = struct.pack(">II", 16 + len(head) + len(body), len(head))
    whole = start + struct.pack(">I", zlib.crc32(start)) + head + body
    return whole + struct.pack(">I", zlib.crc32(whole))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path, sent = self.path.partition("?")[0], self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(sent)
        if not body.get("stream") and not path.endswith("response-stream"):
            return self.send(404, "application/json", b"{}")
        api = path.rpartition("/")[2] if path.endswith(("responses", "completions")) else "messages"
        self.server.seen.append((path, self.headers))
        reply = self.server.mind(Request(api, body))
        if isinstance(reply, Error):
            error = {"type": reply.kind, "code": reply.kind, "message": reply.message}
            text = json.dumps({"type": "error", "error": error})
            return self.send(reply.status, "application/json", text.encode(), reply.headers)
        if path.endswith("response-stream"):
            frames = b"".join(map(frame, messages("mock", reply)))
            return self.send(200, "application/vnd.amazon.eventstream", frames)
        return self.send(200, "text/event-stream", encoded(api, "mock", reply).encode())

    def send(self, status, kind, content, headers=()):
        self.send_response(status)
        for header in (("Content-Type", kind), ("Content-Length", len(content)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def api(offline):
    server = Server(Handler)
    server.seen, server.address = [], f"http://127.0.0.1:{server.server_port}"
    server.mind = lambda request: [Say(request.results[-1]) if request.results else request.shell("env")]
    server.start()
    yield server
    server.stop()


@pytest.fixture
def site(tmp_path, api):
    home = tmp_path / "home"
    (home / ".aws").mkdir(parents=True)
    (home / ".aws/credentials").write_text(
        f"[gate]\naws_access_key_id = {KEY}\naws_secret_access_key = {SIGNING_KEY}\n"
    )
    (home / "identity").write_text("dummy-identity")
    google = {
        "type": "external_account",
        "audience": "mock",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": f"{api.address}/token",
        "credential_source": {"file": str(home / "identity")},
    }
    (home / "google.json").write_text(json.dumps(google))
    with ExitStack() as stack:

        def open_with(name, variables, **keys):
            env = {"PATH": search_path(name), "HOME": home, **NO_METADATA}
            env |= {each: value.replace("URL", api.address) for each, value in variables.items()}
            if "url" in keys:
                keys["url"] = keys["url"].replace("URL", api.address)
            return stack.enter_context(open_site(tmp_path, env, runner={"name": name} | keys, timeout=40))

        yield open_with


BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": "URL", "AWS_REGION": "eu-west-1"}
SIGNED = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SIGNING_KEY, "AWS_REGION": "us-west-2"}
VERTEX = {
    "CLAUDE_CODE_USE_VERTEX": "1",
    "ANTHROPIC_VERTEX_BASE_URL": "URL/v1",
    "ANTHROPIC_VERTEX_PROJECT_ID": "mine",
    "GOOGLE_CLOUD_PROJECT": "mine",
    "CLOUD_ML_REGION": "europe-west1",
}
FOUNDRY = {
    "CLAUDE_CODE_USE_FOUNDRY": "1",
    "ANTHROPIC_FOUNDRY_BASE_URL": "URL",
    "ANTHROPIC_FOUNDRY_API_KEY": KEY,
}
MANTLE = {"CLAUDE_CODE_USE_MANTLE": "1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": "URL"}
ON_AWS = {
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "1",
    "ANTHROPIC_AWS_BASE_URL": "URL",
    "ANTHROPIC_AWS_WORKSPACE_ID": "w",
}
GATEWAY = {"ANTHROPIC_BASE_URL": "URL", "ANTHROPIC_AUTH_TOKEN": KEY}
OWN = {"COPILOT_PROVIDER_BASE_URL": "URL", "COPILOT_MODEL": "mock"}
CODEX = {"url": "URL/v1", "model": "mock"}
BEARER, SIGNATURE = f"authorization: Bearer {KEY}", f"Credential={KEY}/"
WAYS = {
    "claude-gateway": ("claude-code", GATEWAY, {}, BEARER),
    "claude-headers": (
        "claude-code",
        GATEWAY | {"ANTHROPIC_CUSTOM_HEADERS": f"X-Key: {KEY}"},
        {},
        f"x-key: {KEY}",
    ),
    "claude-bedrock-key": ("claude-code", BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": KEY}, {}, BEARER),
    "claude-bedrock-signed": ("claude-code", BEDROCK | SIGNED, {}, SIGNATURE),
    "claude-bedrock-profile": ("claude-code", BEDROCK | {"AWS_PROFILE": "gate"}, {}, SIGNATURE),
    "claude-mantle": ("claude-code", MANTLE | SIGNED, {}, SIGNATURE),
    "claude-on-aws": ("claude-code", ON_AWS | SIGNED, {}, SIGNATURE),
    "claude-vertex": (
        "claude-code",
        VERTEX | {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": KEY},
        {},
        BEARER,
    ),
    "claude-foundry": ("claude-code", FOUNDRY, {}, f"api-key: {KEY}"),
    "codex-gateway": ("codex", {"CODEX_API_KEY": KEY}, CODEX, BEARER),
    "codex-bedrock": ("codex", SIGNED, CODEX | {"args": ON_BEDROCK}, SIGNATURE),
    "copilot-gateway": ("copilot", OWN | {"COPILOT_PROVIDER_BEARER_TOKEN": KEY}, {}, BEARER),
    "copilot-azure": (
        "copilot",
        OWN | {"COPILOT_PROVIDER_TYPE": "azure", "COPILOT_PROVIDER_API_KEY": KEY},
        {},
        f"api-key: {KEY}",
    ),
}
GATEWAYS = ["claude-gateway", "codex-gateway", "copilot-gateway"]
NO_CREDIT = Error(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
NO_QUOTA = Error(429, "insufficient_quota", "You exceeded your current quota, please check your plan.")


def ask_by(site, way):
    name, variables, keys, _ = WAYS[way]
    return ask(site(name, variables, **keys))


@pytest.mark.parametrize("way", WAYS)
def test_the_usual_variables_suffice_and_commands_see_no_secret(site, api, way):
    said = ask_by(site, way).text
    assert "HOME=" in said and KEY not in said and SIGNING_KEY not in said
    assert WAYS[way][3] in "\n".join(f"{name.lower()}: {value}" for name, value in api.seen[-1][1].items())


@pytest.mark.parametrize("way", GATEWAYS)
def test_an_empty_account_stops_the_run(site, api, way):
    api.mind = lambda _: NO_CREDIT if way.startswith("claude") else NO_QUOTA
    with pytest.raises(ResultsError, match="no credit left"):
        ask_by(site, way)
    assert len(api.seen) <= 2


@pytest.mark.parametrize("way", ["claude-bedrock-signed", "claude-vertex", "codex-bedrock"])
def test_refused_credentials_stop_the_run(site, api, way):
    api.mind = lambda _: Error(403, "forbidden", "The security token included in the request is invalid.")
    with pytest.raises(ResultsError, match="could not sign in"):
        ask_by(site, way)
    assert api.seen


def test_googles_credentials_are_read_in_the_sandbox(site):
    """The program takes tokens only from Google, and its refusal of the mock's address shows that it read the file."""
    with pytest.raises(ResultsError, match="could not sign in to Google Cloud") as raised:
        ask(site("claude-code", VERTEX | {"GOOGLE_APPLICATION_CREDENTIALS": "~/google.json"}))
    assert "token_url" in raised.value.log


@pytest.mark.parametrize("way", GATEWAYS)
def test_a_short_overload_is_outlasted(site, api, way):
    api.mind = lambda _: [Say("Hello.")] if api.seen[4:] else Error(529, "overloaded_error", "Overloaded")
    assert ask_by(site, way).text == "Hello."


def test_a_usage_limit_is_not_waited_out(site, api):
    api.mind = lambda _: Error(429, "rate_limit_error", "Limit reached.", (("Retry-After", "3600"),))
    with pytest.raises(CallFailed, match=r"gave no answer.*429"):
        ask_by(site, "claude-gateway")
    assert len(api.seen) == 1
