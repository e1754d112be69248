"""Finds each skill's suite among the repository's files. Runs nothing."""

import posixpath
import re
import shlex
import shutil
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain, filterfalse
from typing import Any, Literal, NamedTuple

from sage_action.cases.loading import load_cases
from sage_action.config.document import parse_yaml
from sage_action.errors import ConfigError
from sage_action.repo.repository import Repository
from sage_action.repo.skills import MAIN_FILE, root_skill_files
from sage_action.repo.snapshot import FILE, Snapshot, join, within

Harness = Literal["cases", "promptfoo", "pytest", "Inspect AI"]

_EVAL_FOLDER = re.compile(r"(.*/)??(evals?|evaluations?|tests?)(?=/)")
_CASE_FILES = (".json", ".jsonl", ".yaml", ".yml", ".csv")
_KEY_NAME = re.compile(r"\b[A-Z][A-Z_]*_API_KEY\b")
_PROVIDERS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_REQUIRED_VARIABLE = re.compile(
    r"""environ\[["'](?!SAGE_|GITHUB_)([A-Z][A-Z0-9]*_[A-Z0-9_]+)["']\](?! *=[^=])"""
)
_LINT = re.compile(r"(lint|front_?matter|structure|metadata)[^/]*$")
_MOST_CANDIDATES = 50


class Evals(NamedTuple):
    harness: Harness
    keys: dict[str, Any]
    """Of the skill's entry in sage.yml."""
    path: str
    size: int | None = None
    variables: frozenset[str] = frozenset()
    needs_judge: bool = False


class Survey:
    def __init__(self, repository: Repository, tree: Snapshot, skills: list[str]) -> None:
        self._repository, self._tree, self._skills = repository, tree, skills
        self._npm_project = "package.json" in tree.files and '"promptfoo"' in self._text("package.json")
        self._promptfoo_on_path = bool(shutil.which("promptfoo"))
        self._shared = [path for path in tree.files if not any(within(path, _folder(s)) for s in skills)]

    def suite_of(self, skill: str) -> Evals | None:
        """Tries the skill's own evals first and its tests last, since they may only be those of its scripts."""
        own = self._tree.under(_folder(skill))
        tests = [path for path in own if within(path, join(_folder(skill), "tests"))]
        evals = sorted(set(own) - set(tests))
        mention = re.compile(rf"(^|/|test-){re.escape(_name(skill))}[/.]")
        named = [path for path in self._shared if mention.search(path.replace("_", "-"))]
        searches = (
            self._suites(skill, evals),
            self._suites(skill, named),
            self._repository_suites(skill),
            self._suites(skill, tests),
        )
        suite = next(chain(*searches), None)
        beside = root_skill_files(self._tree) if skill == MAIN_FILE else []
        beside = [path for path in beside if not (suite and within(suite.path, path))]
        return suite._replace(keys={"depends_on": beside, **suite.keys}) if suite and beside else suite

    def python_packages(self) -> list[str]:
        """Gives what pyproject.toml lists for running and for testing."""
        try:
            found = tomllib.loads(self._text("pyproject.toml"))
        except tomllib.TOMLDecodeError:
            return []
        project = found.get("project", {})
        groups = [
            *project.get("optional-dependencies", {}).items(),
            *found.get("dependency-groups", {}).items(),
        ]
        extra = (each for name, group in groups if name.startswith(("dev", "test", "eval")) for each in group)
        return [each for each in (*project.get("dependencies", ()), *extra) if isinstance(each, str)]

    def _repository_suites(self, skill: str) -> Iterator[Evals]:
        """Finds one that names the skill, or can be told which it is. A lone skill takes any but plain unit tests."""

        def fits(path: str) -> bool:
            alone = len(self._skills) == 1
            if alone and not posixpath.basename(path).startswith("test_"):
                return True
            text = self._text(path) + self._text(join(posixpath.dirname(path), "conftest.py"))
            by_name = alone or re.search(rf"""["'/]{re.escape(posixpath.basename(skill))}["'/]""", text)
            return "SAGE_SKILL" in text or bool(MAIN_FILE in text and by_name) or f"{skill}/" in text

        return self._suites(skill, self._shared, fits)

    def _suites(self, skill: str, paths: list[str], fits: Callable[[str], bool] = bool) -> Iterator[Evals]:
        def matching(*patterns: str, anywhere: bool = False) -> Iterator[str]:
            found = (p for p in paths if any(fnmatchcase(posixpath.basename(p), each) for each in patterns))
            in_evals = [path for path in found if anywhere or _EVAL_FOLDER.match(path)]
            return filter(fits, in_evals[:_MOST_CANDIDATES])

        for path in matching("promptfooconfig.*", "promptfoo.y*ml", anywhere=True):
            yield self._promptfoo(skill, path)
        for path in matching("*.py"):
            if "@task" in (text := self._text(path)) and "inspect_ai" in text:
                command = f'inspect eval {_word(skill, path)} --log-dir "$SAGE_RESULTS" --no-fail-on-error'
                yield Evals("Inspect AI", {"command": command}, path, variables=self._variables([path]))
        for path in filterfalse(_LINT.search, matching("test_*.py", "*_test.py")):
            folder = posixpath.dirname(path)
            # Tests for several skills may lie side by side, and each skill must get only its own.
            others = any(
                not fits(other) or other not in paths for other in self._tree.select([f"{folder}/test_*.py"])
            )
            target = path if others and len(self._skills) > 1 else folder
            command = f'pytest {_word(skill, target)} --junitxml "$SAGE_RESULTS/junit.xml"'
            sources = [file for file in self._tree.under(folder) if file.endswith(".py")]
            yield Evals("pytest", {"command": command}, target, variables=self._variables(sources))
        candidates = [*matching("evals.json", anywhere=True), *matching(*(f"*{end}" for end in _CASE_FILES))]
        for path in dict.fromkeys(candidates):
            if suite := self._cases(skill, [path]):
                # skill-creator keeps a skill's trigger cases in a second file.
                beside = (p for p in candidates if posixpath.dirname(p) == posixpath.dirname(path))
                triggers = [
                    p for p in beside if "trigger" in posixpath.basename(p) or p.endswith("eval_set.json")
                ]
                yield self._cases(skill, list(dict.fromkeys([path, *triggers]))) or suite

    def _cases(self, skill: str, paths: list[str]) -> Evals | None:
        """Gives None unless the files hold cases that can be graded."""
        try:
            cases = load_cases(self._repository, self._tree, paths, skill).cases
        except ConfigError:
            return None
        judged = any(case.statements or (case.reference and case.expected is None) for case in cases)
        if not (
            judged or any(case.expected or case.checks or case.should_trigger is not None for case in cases)
        ):
            return None
        patterns = [
            "{skill}" + path.removeprefix(skill) if within(path, skill) and skill != "." else path
            for path in paths
        ]
        keys = {"cases": patterns if len(patterns) > 1 else patterns[0]}
        return Evals("cases", keys, paths[0], len(cases), needs_judge=judged)

    def _promptfoo(self, skill: str, path: str) -> Evals:
        program = "promptfoo" if self._promptfoo_on_path else "npx --yes promptfoo"
        keys: dict[str, Any] = {}
        if self._npm_project:
            program, keys = "npx promptfoo", {"link": ["node_modules"]}
        keys["command"] = f'{program} eval -c {_word(skill, path)} --no-table -o "$SAGE_RESULTS/results.json"'
        size = None
        with suppress(ValueError):
            match parse_yaml(self._text(path).encode()):
                case {"tests": list(tests)} if all(isinstance(test, dict) for test in tests):
                    size = len(tests)
        return Evals("promptfoo", keys, path, size, self._variables([path]))

    def _variables(self, paths: list[str]) -> frozenset[str]:
        text = "\n".join(map(self._text, paths[:_MOST_CANDIDATES]))
        implied = (key for word, key in _PROVIDERS.items() if re.search(rf"\b{word}\b", text))
        return frozenset([*_KEY_NAME.findall(text), *_REQUIRED_VARIABLE.findall(text), *implied])

    def _text(self, path: str) -> str:
        entry = self._tree.files.get(self._tree.real(path) or "")
        if entry is None or entry.mode[:3] != FILE[:3]:
            return ""
        return self._tree.read(entry.oid).decode(errors="replace")


def _folder(skill: str) -> str:
    return (posixpath.dirname(skill) or ".") if posixpath.basename(skill) == MAIN_FILE else skill


def _name(skill: str) -> str:
    return posixpath.basename(_folder(skill)).removesuffix(".md").replace("_", "-")


def _word(skill: str, path: str) -> str:
    """Writes a path as a shell word. Through $SAGE_SKILL, one entry can serve many skills."""
    inner = path.removeprefix(skill)
    plain = within(path, skill) and skill != "." and shlex.quote(f"x{inner}") == f"x{inner}"
    return f'"$SAGE_SKILL{inner}"' if plain else shlex.quote(path)
