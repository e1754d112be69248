"""`eval --model` in each real program."""

import json

from rigs.agents.install import search_path
from rigs.agents.mock import KEY
from rigs.agents.wire import Say
from tests.support.cases import lines
from tests.support.repos import Repo

SKILL = "---\nname: greeter\ndescription: Greets a person.\n---\nGreet the person by name.\n"


def test_another_model_answers_and_the_judge_stays(tmp_path, model, name):
    def is_judge(request):
        return "You grade one reply" in request.text

    def mind(request):
        if is_judge(request):
            return [Say(json.dumps({"results": [{"passed": "Hello." in request.text, "reason": "Rude."}]}))]
        return [Say("Go away." if request.body["model"] == "new" else "Hello.")]

    model.mind = mind
    runner = {"name": name, "model": "old", "url": model.url(name), "key_env": "MODEL_KEY"}
    files = {
        "sage.yml": json.dumps({"skills": ["greeter"], "cases": "cases.jsonl", "runner": runner}),
        "cases.jsonl": lines([{"id": "ada", "input": "Greet Ada.", "expectations": ["It is polite."]}]),
        "greeter/SKILL.md": SKILL,
    }
    repo, env = (
        Repo(tmp_path / "repo", files),
        {"PATH": search_path(name), "HOME": tmp_path, "MODEL_KEY": KEY},
    )
    assert "1 of 1 passed" in repo.sage("eval", "--out", "old", **env).stdout
    assert "Go away." in repo.sage("eval", "--model", "new", "--out", "new", **env).stdout
    assert {request.body["model"] for request in model.requests if is_judge(request)} == {"old"}
    assert f"'old in {name}' and head on 'new in {name}'" in repo.sage("compare", "old", "new").stdout
