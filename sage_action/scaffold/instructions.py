"""Says which files of cases test a file of instructions, such as AGENTS.md."""

import posixpath
import re
from collections.abc import Collection

from sage_action.repo.skills import is_instructions, skill_folder, skill_name
from sage_action.repo.snapshot import Snapshot, within
from sage_action.scaffold.fixtures import EVAL_WORD, Fixtures
from sage_action.scaffold.harnesses.recipe import Document

_DECLARED = re.compile(r"""(?:\bskill_name|^skill)["']?: *["']?([\w./-]+)""", re.MULTILINE)


def instruction_files(tree: Snapshot, fixtures: Fixtures) -> list[str]:
    """Finds those that are the repository's own, and no part of a skill or a test."""
    return [
        path
        for path in tree.files
        if is_instructions(path)
        and path not in fixtures
        and not skill_folder(path, tree)
        and not any(map(EVAL_WORD.fullmatch, path.split("/")[:-1]))
    ]


def tested_by(cases: Document, files: Collection[str], *, has_skills: bool) -> str | None:
    """Gives the file that the cases name, or the nearest one above them if no skill could be meant."""
    declared = _DECLARED.findall(cases.text)
    above = [file for file in files if within(cases.path, _scope(file))]
    above.sort(key=lambda file: (_scope(file) == ".", -len(_scope(file)), file.startswith("."), file))
    meant = [file for file in files if file in declared]
    meant += (file for file in above if _is_named(file, [cases.path, *declared]))
    if not has_skills:
        meant += above
    if not meant:
        return None
    target = cases.tree.real(meant[0])
    return target if target in files else meant[0]


def _scope(file: str) -> str:
    return posixpath.dirname(file).removesuffix(".github") or "."


def _is_named(file: str, texts: list[str]) -> bool:
    """A bare `agents` or `claude` more often means a plugin's agents or the program, so it does not count."""
    name = re.escape(skill_name(file))
    return any(re.search(rf"(?<![^/._-])({name}|(?i:{name}[._-]?md))(?![^/._-])", text) for text in texts)
