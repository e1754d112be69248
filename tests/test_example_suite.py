"""The suite that the demo ships, run as a user's command would be."""

import json
import os
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from sage_action.readers import read
from tests.support.reports import compared

DEMO = Path(__file__).resolve().parents[1] / "sage_action/demo"
SKILL = DEMO / "example/skills/ticket-routing"


def run_suite(skill, **env):
    with tempfile.TemporaryDirectory() as results:
        env = {"PATH": os.environ["PATH"], "SAGE_SKILL": str(skill), "SAGE_RESULTS": results, **env}
        command = [sys.executable, "-B", "evals/run.py"]
        done = subprocess.run(command, cwd=DEMO / "example", env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return read(Path(results)), done.stdout


@pytest.mark.parametrize(
    ("edit", "holds", "reason"),
    [
        ("gain", (True, True), None),
        ("trade", (True, False), "broke_too_much"),
        ("luck", (False, True), "too_little_evidence"),
    ],
)
def test_every_edit_raises_the_total_and_only_the_gain_commits(edit, holds, reason):
    (base, log), (head, _) = run_suite(SKILL), run_suite(DEMO / f"edits/{edit}.md")
    decision = compared(edit, base, head)[0].decision
    assert decision.naive == "commit"
    assert ((decision.evidence.holds, decision.cap.holds), decision.reason) == (holds, reason)
    assert all("stand-in" in text for text in [log, *(trial.output for trial in head.trials)])


def test_a_missing_skill_is_empty(tmp_path):
    run, _ = run_suite(tmp_path / "none")
    assert [trial.status for trial in run.trials] == ["fail"] * 40


def completion(text, finish="stop"):
    return 200, json.dumps({"choices": [{"message": {"content": text}, "finish_reason": finish}]})


def test_a_model_is_graded_on_exactly_one_label_and_its_faults_are_errors():
    replies = [
        completion("Category: payment"),
        completion("Delivery or Bug"),
        completion("Login", finish="length"),
        (500, "{}"),
        (200, "<html>"),
        completion(None),
        None,
    ]
    requests = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body))
            if reply := replies.pop(0) if replies else completion("Bug"):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1].encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/"
        run, log = run_suite(SKILL, MODEL_URL=url, MODEL_NAME="small", MODEL_API_KEY="key")
        server.shutdown()

    assert [trial.status for trial in run.trials[:8]] == ["pass", "fail", *["error"] * 5, "pass"]
    assert log == "small passed 10 of 40 cases, with 5 errors.\n"
    path, key, body = requests[0]
    assert (path, key, body["model"], body["temperature"]) == (
        "/v1/chat/completions",
        "Bearer key",
        "small",
        0,
    )
    assert [m["content"] for m in body["messages"]] == [(SKILL / "SKILL.md").read_text(), run.trials[0].input]
