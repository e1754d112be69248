"""`examples/plugin` in each real program, with a scripted model that does what the loaded skill says."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

from rigs.agents.install import search_path
from rigs.agents.mock import KEY
from rigs.agents.wire import Call, Say
from sage_action.runners.world import tool_server
from tests.support.repos import Repo

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
SCRIPT = "kit/scripts/changes.sh"
QUESTION = "Which version is this?"


def as_user(request):
    is_asked = request.text.count(QUESTION) and "The notes are written." not in request.text
    version = re.search(r"next version is ([\d.]+\d)", request.text)[1]
    return [Say(json.dumps({"reply": f"It is version {version}" if is_asked else None}))]


def ticket_tool(request, id):
    names = {"messages": "mcp__tracker__ticket", "completions": "tracker-ticket"}
    if request.api == "responses":
        return Call("ticket", {"id": id}, namespace="mcp__tracker")
    return Call(names[request.api], {"id": id})


def mind(request):
    if "You play the user" in request.text:
        return as_user(request)
    results = request.results
    match len(results):
        case 0:
            return [request.load("kit:release-notes" if request.api == "messages" else "release-notes")]
        case 1:
            return [request.shell(re.search(r"List the changes: `(.*?)`", request.text)[1])]
        case 2:
            return [request.shell(re.search(r"still open: `(.*?)`", request.text)[1])]
        case 3:
            return [ticket_tool(request, "".join(re.findall(r"PAY-\d+", results[1])[:1]))]
        case 4 if not (version := re.search(r"It is version (\S+)", request.text)):
            return [Say(QUESTION)]
        case 4:
            return [request.shell(f"echo {shlex.quote(' '.join([version[1], *results[1:]]))} >> NOTES.md")]
    return [Say("The notes are written.")]


@pytest.mark.parametrize(("edit", "code"), [("exit 1\n", 1), ("", 0)], ids=["harmful", "harmless"])
def test_an_edit_to_the_plugins_script(tmp_path, model, name, edit, code):
    model.mind = mind
    files = {
        str(path.relative_to(EXAMPLE)): path.read_text() for path in EXAMPLE.rglob("*") if path.is_file()
    }
    runner = {"name": name, "model": "mock", "url": model.url(name), "key_env": "MODEL_KEY"}
    files["sage.yml"] = json.dumps(yaml.safe_load(files["sage.yml"]) | {"runner": runner})
    repo = Repo(tmp_path / "repo", files).write({SCRIPT: f"# Edited.\n{edit}{files[SCRIPT]}"})
    result = repo.run(PATH=search_path(name), HOME=tmp_path, MODEL_KEY=KEY)
    (item,) = result.comparison["items"]
    assert (item["base"]["state"], item["head"]["state"]) == ("pass", "fail" if code else "pass"), result
    assert (result.code, result.comparison["sandbox"] in ("landlock", "program")) == (code, True)


def test_the_responder_answers_claude_codes_tool(tmp_path, model):
    options = [{"label": label, "description": label} for label in ("Major", "Minor")]
    question = {"question": QUESTION, "header": "Version", "options": options, "multiSelect": False}

    def asking(request):
        if "You play the user" in request.text:
            return as_user(request)
        if request.results:
            return [Say(f"The notes are written. {request.results[0]}")]
        assert "AskUserQuestion" in [tool["name"] for tool in request.body["tools"]]
        return [Call("AskUserQuestion", {"questions": [question]})]

    model.mind = asking
    runner = {"name": "claude-code", "model": "mock", "url": model.url("claude-code"), "key_env": "MODEL_KEY"}
    case = {
        "input": "Go.",
        "responder": "The next version is 2.5.",
        "assertions": [{"type": "contains", "value": "2.5"}],
    }
    files = {
        "sage.yml": json.dumps({"skills": ["a"], "cases": "cases.json", "runner": runner, "timeout": 40}),
        "cases.json": json.dumps([case]),
        "a/SKILL.md": "---\nname: a\ndescription: Asks.\n---\nAsk.\n",
    }
    env = {"PATH": search_path("claude-code"), "HOME": tmp_path, "MODEL_KEY": KEY}
    skill = Repo(tmp_path / "repo", files).sage("eval", "--json", **env).report["skills"][0]
    (trial,) = skill["run"]["trials"]
    assert (trial["status"], skill["usage"]["judge_calls"]) == ("pass", 2), trial


def test_a_plugins_hooks_are_part_of_what_is_tested(tmp_path, model):
    model.mind = lambda request: [Say(request.results[0]) if request.results else request.shell("echo ran")]
    hooks = {
        event: [{"hooks": [{"type": "command", "command": f"echo No. >&2; exit {code}"}]}]
        for event, code in (("SessionStart", 1), ("PreToolUse", 2))
    }
    runner = {"name": "claude-code", "model": "mock", "url": model.url("claude-code"), "key_env": "MODEL_KEY"}
    files = {
        "sage.yml": json.dumps({"skills": ["skills/a"], "cases": "cases.json", "runner": runner}),
        "cases.json": json.dumps([{"input": "Go.", "expected": "ran"}]),
        "skills/a/SKILL.md": "---\nname: a\ndescription: Runs.\n---\nRun.\n",
        ".claude-plugin/plugin.json": json.dumps({"name": "kit"}),
        "hooks/hooks.json": json.dumps({"hooks": hooks}),
    }
    env = {"PATH": search_path("claude-code"), "HOME": tmp_path, "MODEL_KEY": KEY}
    result = Repo(tmp_path / "repo", files).sage("eval", "--json", **env)
    (trial,) = result.report["skills"][0]["run"]["trials"]
    assert (trial["status"], "No." in trial["output"]) == ("fail", True), trial
    assert "failed, at 'SessionStart'" in result.stdout


def test_a_real_server_starts_when_the_runner_names_it(tmp_path, model, name):
    model.mind = lambda request: [Say(request.results[0]) if request.results else ticket_tool(request, "7")]
    tool = {"name": "ticket", "result": "Real {{input.id}}", "is_error": False, "description": "Finds."}
    server = {"command": "${PYTHON:-python3}", "args": ["server.py", "tools.json"]}
    runner = {
        "name": name,
        "model": "mock",
        "url": model.url(name),
        "key_env": "MODEL_KEY",
        "mcp": ".mcp.json",
    }
    checks = [
        {"type": "contains", "value": "Real 7"},
        {"type": "tool_used", "value": "^mcp__tracker__ticket$"},
    ]
    files = {
        "sage.yml": json.dumps({"skills": ["a"], "cases": "cases.json", "runner": runner}),
        "cases.json": json.dumps([{"input": "Go.", "workspace": "project", "assertions": checks}]),
        "a/SKILL.md": "---\nname: a\ndescription: Finds.\n---\nFind.\n",
        ".mcp.json": json.dumps({"mcpServers": {"tracker": server}}),
        "project/server.py": Path(tool_server.__file__).read_text(),
        "project/tools.json": json.dumps([tool | {"schema": '{"type": "object", "properties": {}}'}]),
    }
    env = {"PATH": search_path(name), "HOME": tmp_path, "MODEL_KEY": KEY}
    (trial,) = (
        Repo(tmp_path / "repo", files).sage("eval", "--json", **env).report["skills"][0]["run"]["trials"]
    )
    assert trial["status"] == "pass", trial
