"""A site for one skill in a real repository, for calling a runner without the engine."""

from contextlib import closing, contextmanager

import msgspec

from sage_action.config.settings import SkillEntry
from sage_action.repo.repository import open_repository
from sage_action.repo.snapshot import within
from sage_action.repo.trees import Variant
from sage_action.runners.calls import Prompt
from sage_action.runners.machine import Machine
from sage_action.runners.masking import Masker
from sage_action.runners.site import Site
from sage_action.runners.table import open_runner
from tests.support.repos import Repo, environment

BODY = "Greet the person by name, and write the greeting to out.txt."
SKILL = f"---\nname: greeter\ndescription: Greets a person.\n---\n{BODY}\n"
FILES = {
    "skills/greeter/SKILL.md": SKILL,
    "skills/rival/SKILL.md": "---\nname: rival\ndescription: Waves at a person.\n---\nWave.\n",
    "evals/cases.jsonl": '{"input": "Greet Ada.", "expected": "THE-ANSWER"}\n',
}


@contextmanager
def open_site(folder, env, files=None, **settings):
    repo = Repo(folder / "repo", FILES | (files or {}))
    temp = {"TMPDIR": str(env["TMPDIR"])} if "TMPDIR" in env else {}
    with open_repository(repo.path, environment() | temp) as repository:
        everything = repository.snapshot(repo.tip()).files
        skill = {path: entry for path, entry in everything.items() if within(path, "skills/greeter")}
        common = {path: entry for path, entry in everything.items() if path not in skill}
        entry = msgspec.convert(
            {"path": "skills/greeter", "cases": "evals/cases.jsonl"} | settings, SkillEntry
        )
        machine = Machine(repository, {name: str(value) for name, value in env.items()}, print, Masker({}))
        base = Variant("base", "skills/greeter", skill, common)
        with closing(Site(machine, entry, base, [], "sage.yml", lambda: ["evals/cases.jsonl"])) as site:
            yield site


def ask(site, text="Greet Ada.", files=(), **prompt):
    runner = open_runner(site, site.base)
    runner.prepare()
    given = {path: site.base.common[path] for path in files}
    return runner.run(Prompt("case", text, given, 0, **prompt), lambda: None)
