"""Follows docs/walkthrough.md step by step. A scripted model stands in for the agent, and a fake for GitHub."""

import json
import re
import shlex
from pathlib import Path

from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import Repo
from tests.support.workflow import PullRequest

PAGE = (Path(__file__).resolve().parents[1] / "docs/walkthrough.md").read_text("utf-8")
SKILL = "skills/refunds/SKILL.md"
DRAFTS = {
    "## Returns": ("How long do I have to send these boots back?", "30 days"),
    "## Payment": ("When will I see my money again?", "5 working days"),
    "## Damage": ("The lamp came cracked. What now?", "photo"),
}
WANTED, NEAR_MISS = "Can I get my money back for this order?", "What does a Python function return?"


def answer(messages):
    system, question = text_of(messages, "system"), text_of(messages, "user")
    if "You write one test case" in system:
        for heading, (prompt, words) in DRAFTS.items():
            if heading in question:
                return json.dumps({"input": prompt, "must_contain": [words]})
        return json.dumps({"input": NEAR_MISS if "near miss" in question else WANTED})
    if "Decide which one" in system:
        return (
            "refunds" if "Always use" in system or (question == WANTED and "- refunds" in system) else "none"
        )
    words = dict(DRAFTS.values())[question]
    is_hidden = "Never quote" in system and "days" in words
    return next((line for line in system.split("\n") if words in line and not is_hidden), "See our terms.")


def test_the_walkthrough_does_what_it_says(tmp_path, github):
    skill, addition = re.findall(r"^```markdown\n(.*?)^```$", PAGE, re.M | re.S)
    comments = re.findall(r"(?:^>.*\n)+", PAGE, re.M)
    steps = "".join(re.findall(r"^```console\n(.*?)^```$", PAGE, re.M | re.S)).split("$ ")[1:]
    repo, pull = Repo(tmp_path / "repo", {SKILL: skill}), None
    with FakeModel(answer) as model:
        for command, *shown in map(str.splitlines, steps):
            program, *words = shlex.split(command)
            if program == "sage-action":
                result = repo.sage(*words)
                assert result.code == (1 if "--blame" in words else 0)
                assert [line for line in shown if line.strip() not in result.text] == []
            elif words[0] != "push":
                repo.git(*words)
            elif repo.git("branch", "--show-current") != "main":
                edit = {SKILL: (repo.path / SKILL).read_text()}
                if pull:
                    pull.push(edit)
                else:
                    repo.git("clone", "-q", "-b", "main", ".", "../origin")
                    pull = PullRequest(Repo(tmp_path / "origin"), github, edit)
                step = pull.run()
                quoted = " ".join(comments.pop(0).replace(">", " ").split())
                assert " ".join(step.summary.split()).startswith(quoted), step.summary
                assert step.code == (1 if comments else 0)
            if words[0] == "init":
                placeholder = re.search(r"find `(OWNER.*?)`", PAGE)[1]
                assert f"uses: {placeholder} " in (repo.path / ".github/workflows/sage.yml").read_text()
                config = (repo.path / "sage.yml").read_text()
                repo.write(
                    {
                        "sage.yml": config.replace(
                            "\nrunner: claude-code", f"\nmodel: {{url: '{model.url}', name: m}}"
                        )
                    }
                )
            if words[0] == "switch":
                repo.write({SKILL: skill + addition})
    assert comments == []
    assert "Gift cards" in (repo.path / SKILL).read_text()
