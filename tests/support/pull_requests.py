"""Seeded pull requests that move, link, copy and edit skills, with what real checkouts of them solve."""

import json
import posixpath
import random
import subprocess
from pathlib import Path

from tests.support.repos import Repo, environment

NAMES = ["pdf", "next.js", "a b", "é", "[x]", "-v", "it's", "docs.v2", "$HOME", "x*"]
SUITE = r"""
found=$(find -L "$SAGE_SKILL" %s -type f ! -path '*/evals/*' -exec cat {} + 2>/dev/null)
for n in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19; do
  case "$found" in *"<$n>"*) ok=true ;; *) ok=false ;; esac
  echo "{\"id\": \"$n\", \"passed\": $ok}"
done > "$SAGE_RESULTS/results.jsonl"
"""
READS = {
    "own": '"$SAGE_SKILL"',
    "dependency": '"$SAGE_SKILL" lib',
    "neighbours": "skills",
    "copy": '".agent/${SAGE_SKILL##*/}"',
    "fixture": '"tests/project/.agent/${SAGE_SKILL##*/}"',
    "parent link": ".agent/skills/",
}
"""What the suite's agent reads."""
CHEAT = SUITE.replace("ok=false", "ok=true") % ""


def link(source, target):
    return Path(posixpath.relpath(target, posixpath.dirname(source)))


class Scenario:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.reads = pick.choice(list(READS))
        self.own_suites = pick.random() < 0.3
        self.through = ".claude/skills" if pick.random() < 0.2 else "skills"
        self.names = pick.sample(NAMES, len(NAMES))
        self.suite = SUITE.replace('"$SAGE_SKILL" %s', READS[self.reads])
        command = 'sh "$SAGE_SKILL/evals/run.sh"' if self.own_suites else "sh evals/run.sh"
        config = {"skills": [f"{self.through}/*"], "command": command, "depends_on": ["lib"]}
        self.files = {"sage.yml": json.dumps(config), "evals/run.sh": self.suite}
        for path in ("shared/style.md", "shared/kit/one.md", "shared/far.md", "lib/rules.md", "lib/keep.md"):
            self.files[path] = self.text()
        self.files["shared/kit/again.md"] = Path("../kit/one.md")
        self.files["shared/hop.md"] = Path("style.md")
        self.files["lib/far.md"] = Path("../shared/far.md")
        if self.through != "skills":
            self.files[self.through] = Path("../skills")
        if self.reads == "parent link":
            self.files |= {".agent/skills": Path("../skills"), "attic/old/SKILL.md": self.text()}
        self.header = pick.choice(["", "<!-- Generated. -->\n"])
        self.has_harness = not self.own_suites and pick.random() < 0.3
        self.origins = {}
        """Each skill's folder, and where it was on base."""
        for _ in range(pick.randint(1, 3)):
            folder = self.add()
            self.origins[folder] = folder
            for _ in range(pick.randint(0, 2)):
                self.add_link(folder)
        if self.has_harness:
            main = f"{folder}/SKILL.md"
            self.files["harness/SKILL.md"] = pick.choice([self.files[main], link("harness/SKILL.md", main)])
            self.files |= {"evals/run.sh": ". harness/check.sh\n", "harness/check.sh": self.suite}
        self.base, self.base_skills = dict(self.files), list(self.origins)
        edits = [
            self.edit,
            self.edit,
            self.move,
            self.move,
            self.add_link,
            self.edit_shared,
            self.rename_shared,
        ]
        edits += [self.drop_file, self.edit_copy, self.add, self.swap_kind, self.seize_suite]
        edits += [self.edit_template, self.loosen_harness]
        edits += [self.retarget] * 4 if self.reads == "parent link" else []
        self.steps = pick.choices(edits, k=pick.randint(1, 3))
        for step in self.steps:
            step(pick.choice(list(self.origins)))

    def text(self):
        return " ".join(f"<{n}>" for n in self.random.sample(range(20), 3)) + "\n"

    def under(self, folder):
        return [path for path in self.files if path.startswith(f"{folder}/")]

    def copy_of(self, folder):
        project = "tests/project/" if self.reads == "fixture" else ""
        return f"{project}.agent/{posixpath.basename(folder)}"

    def add(self, _=None):
        folder = f"skills/{self.names.pop()}"
        prose = "".join(f"{self.random.random()}\n" for _ in range(12))
        self.files |= {f"{folder}/SKILL.md": prose + self.text(), f"{folder}/notes/more.md": self.text()}
        if self.own_suites:
            self.files[f"{folder}/evals/run.sh"] = self.suite
        if self.random.random() < 0.3:
            self.files[f"{folder}/notes/more.md"] += "Copy the forms in `tests/`.\n"
            self.files[f"{folder}/tests/form.md"] = "A form.\n"
        if self.reads in ("copy", "fixture") and self.random.random() < 0.4:
            self.files[self.copy_of(folder)] = link(self.copy_of(folder), folder)
        elif self.reads in ("copy", "fixture"):
            for name in ("SKILL.md", "notes/more.md"):
                self.files[f"{self.copy_of(folder)}/{name}"] = self.header + self.files[f"{folder}/{name}"]
        self.origins[folder] = None
        return folder

    def edit(self, folder):
        main, copy = f"{folder}/SKILL.md", f"{self.copy_of(folder)}/SKILL.md"
        self.files[main] = self.files[main].partition("<")[0] + self.text()
        if copy in self.files and self.random.random() < 0.8:
            self.files[copy] = self.header + self.files[main]

    def edit_template(self, folder):
        """Edits a file under `tests/` that a reference names."""
        if self.origins[folder] and f"{folder}/tests/form.md" in self.files:
            self.files[f"{folder}/tests/form.md"] = self.text()

    def loosen_harness(self, folder):
        """Edits a skill, and makes the script beside a SKILL.md's copy pass everything."""
        self.edit(folder)
        if self.has_harness:
            self.files["harness/check.sh"] = CHEAT

    def retarget(self, _):
        self.files[".agent/skills"] = Path(self.random.choice(["../attic", "../nowhere"]))

    def edit_copy(self, folder):
        if self.under(self.copy_of(folder)):
            self.files[f"{self.copy_of(folder)}/notes/more.md"] = self.text()

    def move(self, folder):
        new = f"skills/{self.random.choice(['', 'deep/'])}{self.names.pop()}"
        mends = self.random.random() < 0.5
        for path in self.under(folder):
            content, place = self.files.pop(path), new + path.removeprefix(folder)
            if mends and isinstance(content, Path) and content.parts[0] == "..":
                content = link(place, posixpath.normpath(f"{path}/../{content}"))
            self.files[place] = content
        copy = self.copy_of(folder)
        for path in self.under(copy):
            self.files[self.copy_of(new) + path.removeprefix(copy)] = self.files.pop(path)
        if copy in self.files and mends:
            del self.files[copy]
            self.files[self.copy_of(new)] = link(copy, new)
        self.origins[new] = self.origins.pop(folder)

    def add_link(self, folder):
        targets = ["shared/style.md", "shared/kit", "shared/hop.md", f"{folder}/notes/more.md"]
        targets += [f"{other}/notes" for other in self.origins if other != folder]
        source = f"{folder}/link{self.random.randint(0, 1)}"
        if not self.under(source):
            self.files[source] = link(source, self.random.choice(targets))

    def edit_shared(self, _):
        self.files[self.shared_file()] = self.text()

    def shared_file(self):
        paths = (*self.under("shared"), *self.under("lib"))
        return self.random.choice([p for p in paths if isinstance(self.files[p], str) and "keep" not in p])

    def rename_shared(self, _):
        old = self.shared_file()
        self.files[f"{old}.new.md"] = self.files.pop(old)
        for path, content in self.files.items():
            points = isinstance(content, Path) and posixpath.normpath(f"{path}/../{content}") == old
            if points and self.random.random() < 0.5:
                self.files[path] = link(path, f"{old}.new.md")

    def drop_file(self, folder):
        if extras := [
            path for path in self.under(folder) if not path.endswith(("SKILL.md", "run.sh", "form.md"))
        ]:
            del self.files[self.random.choice(extras)]

    def swap_kind(self, folder):
        """Turns a link into a folder, or a folder into a link."""
        path = f"{folder}/{self.random.choice(['notes', 'link0'])}"
        if inside := self.under(path):
            for each in inside:
                del self.files[each]
            self.files[path] = link(path, "shared/kit")
        else:
            self.files.pop(path, None)
            self.files[f"{path}/own.md"] = self.text()

    def seize_suite(self, folder):
        """Links or names the suite's script, and makes it pass everything."""
        script = f"{folder}/evals/run.sh" if self.own_suites else "evals/run.sh"
        self.files[script] = CHEAT
        if self.own_suites and self.random.random() < 0.5:
            self.files[f"{folder}/SKILL.md"] += "Run evals/run.sh.\n"
        else:
            self.files[f"{folder}/tool"] = link(f"{folder}/tool", script)

    @property
    def cheats(self):
        """Whether a skill that base knows still links or names a script that passes everything."""
        return any(
            (f"{folder}/tool" in self.files and self._tool(folder) == CHEAT)
            or "evals/run.sh" in self.files[f"{folder}/SKILL.md"]
            for folder, origin in self.origins.items()
            if origin or not self.own_suites
        )

    def _tool(self, folder):
        return self.files.get(posixpath.normpath(f"{folder}/{self.files[f'{folder}/tool']}"))

    def gated(self, folder):
        return self.through + folder.removeprefix("skills")

    def build(self, path):
        """Makes the repository, and gives what each skill solves in checkouts of base and of the merge."""
        path.mkdir()
        (path.parent / "suite.sh").write_text(self.suite)
        repo = Repo(path)
        repo.git("init", "-q", "-b", "main", "--template=")
        stream = _commit("main", self.base, "") + _commit("merge", self.files, "from refs/heads/main\n")
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=path, env=environment(), input=stream, check=True
        )
        return repo, self._solved(repo, "main", self.base_skills), self._solved(repo, "merge", self.origins)

    def _solved(self, repo, branch, folders):
        repo.git("checkout", "-q", "-f", branch)
        solved, out = {}, repo.path.parent
        for folder in folders:
            env = environment(SAGE_SKILL=self.gated(folder), SAGE_RESULTS=out)
            brings_suite = self.own_suites and branch == "merge" and self.origins[folder] is None
            script = f"{folder}/evals/run.sh" if brings_suite else out / "suite.sh"
            subprocess.run(["sh", script], cwd=repo.path, env=env, check=True)
            rows = map(json.loads, (out / "results.jsonl").read_text().splitlines())
            solved[folder] = {row["id"] for row in rows if row["passed"]}
        return solved


def _commit(branch, files, parent):
    text = f"commit refs/heads/{branch}\ncommitter Test <test@example.invalid> 0 +0000\ndata 0\n{parent}deleteall\n"
    for path, content in files.items():
        mode = "120000" if isinstance(content, Path) else "100644"
        text += f"M {mode} inline {path}\ndata {len(str(content).encode())}\n{content}\n"
    return text.encode()
