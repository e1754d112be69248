"""A model on loopback for all three programs. Its `mind` takes a `Request`, and gives a reply or an HTTP status."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from rigs.agents.wire import Call, encoded
from tests.support.server import Server

KEY = "dummy-key-for-the-mock"


def _texts(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for inner in value for text in _texts(inner)]
    return [value] if isinstance(value, str) else []


class Request:
    """What the model is shown, whichever API carried it."""

    def __init__(self, api, body):
        self.api, self.body = api, body
        self.text = "\n".join(_texts(body))
        self.results, self.asked = [], []
        """The tools' results, and the user's texts."""
        for entry in body.get("messages") or body["input"]:
            content = entry.get("content") or []
            if entry.get("role") == "tool" or ("call_id" in entry and "output" in entry):
                self.results.append("\n".join(_texts(entry.get("output", content))))
            elif entry.get("role") == "user":
                for block in [{"text": content}] if isinstance(content, str) else content:
                    if block.get("type") == "tool_result":
                        self.results.append("\n".join(_texts(block.get("content"))))
                    else:
                        self.asked.append(block.get("text", ""))

    def shell(self, command):
        if self.api == "responses":
            return Call("exec_command", {"cmd": command})
        return Call(
            "Bash" if self.api == "messages" else "bash", {"command": command, "description": "Run it"}
        )

    def load(self, skill):
        if self.api == "responses":
            return self.shell(f"cat .agents/skills/{skill}/SKILL.md")
        return Call("Skill" if self.api == "messages" else "skill", {"skill": skill})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock, api = self.server.mock, self.path.partition("?")[0].rpartition("/")[2]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if api not in ("messages", "responses", "completions"):
            return self._refuse(404)
        mock.requests.append(request := Request(api, body))
        has_key = KEY in self.headers.get("X-Api-Key", "") + self.headers.get("Authorization", "")
        reply = mock.mind(request) if has_key else 401
        if reply is None:
            return mock.closing.wait()
        if isinstance(reply, int):
            return self._refuse(reply)
        return self._send(200, "text/event-stream", encoded(api, body["model"], reply))

    def _refuse(self, status):
        error = {"type": "error", "error": {"type": "api_error", "message": f"The mock answers {status}."}}
        self._send(status, "application/json", json.dumps(error))

    def _send(self, status, kind, text):
        with suppress(OSError):  # The program was stopped.
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class MockModel:
    """A mind that gives None never answers."""

    def __init__(self, mind=None):
        self.mind, self.requests, self.closing = mind, [], threading.Event()
        self._server = Server(_Handler)
        self._server.mock = self

    def url(self, runner):
        return f"http://127.0.0.1:{self._server.server_port}" + ("" if runner == "claude-code" else "/v1")

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.stop()
