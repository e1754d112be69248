"""Finds which skills a commit holds, and which files are a skill's or its suite's."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from glob import escape

from sage_action.config.settings import Settings, inside
from sage_action.repo.snapshot import LINK, Files, Snapshot, is_glob, join, within

MAIN_FILE = "SKILL.md"
ROOT_SKILL_FOLDERS = ("references", "scripts", "assets")
"""What belongs to a SKILL.md at the repository's root."""
_SUITE_FOLDERS = ("evals", "tests")
# These can change how every test is graded, and no agent reads them.
_SUITE_FILES = ("conftest.py", "pytest.ini", "test_*.py", "promptfooconfig.*")
_NOT_A_SKILL = re.compile(r"\.|(README|LICEN[SC]E|CHANGELOG)(\.\w+)?$")
_WORD = re.compile(r"""[^\s;&|<>()'"=`]+""")
_SKILL_VARIABLE = re.compile(r'"?\$\{?SAGE_SKILL\b\}?"?')


def find_skills(pattern: str, *snapshots: Snapshot) -> list[str]:
    """Searches each commit by itself, so that files added on head cannot change what is gated on base."""
    return sorted({path for snapshot in snapshots for path in _find_skills(inside(pattern), snapshot)})


def all_skills(snapshot: Snapshot) -> list[str]:
    """Finds every outermost folder with a SKILL.md. At the root, the skill is that file alone."""
    return sorted(MAIN_FILE if folder == "." else folder for folder in _skill_folders(".", snapshot))


def _find_skills(pattern: str, snapshot: Snapshot) -> list[str]:
    """Where a glob finds folders with a SKILL.md, those are the skills, along with any loose Markdown files."""
    found = snapshot.glob(pattern)
    if not is_glob(pattern) or found == [pattern]:
        return found
    found = [path for path in found if not _NOT_A_SKILL.match(posixpath.basename(path))]
    folders = {folder for path in found for folder in _skill_folders(path, snapshot)}
    if not folders:
        return found
    loose = (path for path in found if path.endswith(".md") and not any(within(path, f) for f in folders))
    return [*folders, *loose]


def _skill_folders(path: str, snapshot: Snapshot) -> list[str]:
    """Finds the outermost folders at or below `path` that hold a SKILL.md."""
    mains = (
        file for file in snapshot.relative(path) if posixpath.basename(file).lower() == MAIN_FILE.lower()
    )
    folders = {join(path, posixpath.dirname(main)) for main in mains}
    return [f for f in folders if not any(f != outer and within(f, outer) for outer in folders)]


def expand(pattern: str, skill: str, snapshots: tuple[Snapshot, ...]) -> str:
    """Replaces `{skill}` with the skill's folder: for a single file, the folder that holds it."""
    folder = posixpath.dirname(skill) if any(skill in s.files for s in snapshots) else skill
    literal = escape(folder) if is_glob(pattern) else folder
    return posixpath.normpath(inside(pattern).replace("{skill}", literal or "."))


def own_suite(skill: str) -> list[str]:
    return [join(escape(skill), name) for name in (*_SUITE_FOLDERS, *_SUITE_FILES)]


def declared_suite(settings: Settings) -> list[str]:
    """Lists the patterns, still with `{skill}`, without which this skill has no suite."""
    used = _SKILL_VARIABLE.sub("{skill}", settings.command or "")
    folders = re.findall(rf"\{{skill\}}/(?:{'|'.join(_SUITE_FOLDERS)})(?![\w.-])", used)
    return [*filter(None, [settings.cases]), *settings.suite_files, *folders]


def named_paths(commands: Iterable[str], skill: str) -> list[str]:
    """Lists the commands' words that may be paths, as a guess at the suite's files without `suite_files`."""
    text = _SKILL_VARIABLE.sub(lambda _: skill, " ".join(commands))
    words = {posixpath.normpath(word) for word in _WORD.findall(text) if not word.startswith(("/", "-", "$"))}
    return sorted(words - {"."})


def skill_content(snapshot: Snapshot, skill: str, excluded: list[str]) -> Files:
    """Gives the skill's files, by their path within it. A skill that is one file has the key ""."""
    return _content(snapshot, snapshot.real(skill) or skill, snapshot.select(excluded), ())


def _content(snapshot: Snapshot, root: str, suite: Files, outer: tuple[str, ...]) -> Files:
    """Turns a link that leaves the skill into a copy of its target.

    So an edit to the target is judged, and a new link cannot carry an edited grader into head's tree.
    """
    content: Files = {}
    for path in snapshot.under(root):
        if path in suite and (outer or path != root):
            continue
        relative, entry = path[0 if root == "." else len(root) + 1 :], snapshot.files[path]
        target = snapshot.real(path) if entry.mode == LINK else None
        roots = (*outer, root)
        if (
            target
            and snapshot.under(target)
            and not any(within(target, r) or within(r, target) for r in roots)
        ):
            linked = _content(snapshot, target, suite, roots)
            content |= {join(relative, inner): file for inner, file in linked.items()}
        elif target in suite and relative == MAIN_FILE:
            content[relative] = suite[target]
        else:
            content[relative] = entry
    return content


def telling(renames: list[tuple[str, str]], base: Snapshot, head: Snapshot) -> list[tuple[str, str]]:
    """Drops the renames of licences and other boilerplate, which unrelated skills have in common."""
    on_base, on_head = (Counter(entry.oid for entry in snapshot.files.values()) for snapshot in (base, head))

    def tells(old: str, new: str) -> bool:
        name = posixpath.basename(old)
        unique = on_base[base.files[old].oid] == on_head[head.files[new].oid] == 1
        return name == MAIN_FILE or (unique and not _NOT_A_SKILL.match(name))

    return [pair for pair in renames if tells(*pair)]


def follow_move(skill: str, renames: list[tuple[str, str]]) -> list[str]:
    """Says where the skill's files went, the likeliest place first."""
    votes: Counter[str] = Counter()
    for old, new in renames:
        if not within(old, skill):
            continue
        rest = old[len(skill) :]
        is_main = rest in ("", f"/{MAIN_FILE}")
        if new.endswith(rest):
            votes[new.removesuffix(rest)] += len(renames) if is_main else 1
        elif is_main:
            votes[new] += len(renames)
    return [place for place, _ in votes.most_common()]
