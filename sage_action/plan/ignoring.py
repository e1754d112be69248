"""Applies `ignore`: finds a skill's ignored files, and tells an edit that touches nothing else."""

import posixpath
import re
from collections import Counter
from hashlib import sha256

from sage_action.config.ignore import Ignore
from sage_action.phrases import first_few
from sage_action.plan.ownership import Change
from sage_action.plan.skill import Skill
from sage_action.repo.labels import MOST_NEW_TEXT, Unlabelled, unlabelled
from sage_action.repo.mentions import instructions, mentioned, named_folders
from sage_action.repo.repository import Repository
from sage_action.repo.skills import MAIN_FILE, is_document
from sage_action.repo.snapshot import (
    LINK,
    SUBMODULE,
    Entry,
    Files,
    Snapshot,
    differing,
    digest,
    join,
    parents,
)

_MOST_SHOWN = 8


def ignored_files(skill: Skill, snapshot: Snapshot, repository: Repository) -> set[str]:
    """Finds the listed files that the rest of the skill neither names nor links to, by their path within it."""
    if snapshot not in skill.ignored:
        skill.ignored[snapshot] = _ignored_files(skill, snapshot, repository)
    return skill.ignored[snapshot]


def _ignored_files(skill: Skill, snapshot: Snapshot, repository: Repository) -> set[str]:
    roles, ignore, root = skill.roles(snapshot), skill.entry.ignore, skill.root(snapshot)
    ignored = {
        name
        for name, entry in roles.content.items()
        if ignore.lists_file(name) and not _is_main(name) and entry.mode not in (LINK, SUBMODULE)
    }
    if not ignored:
        return ignored
    links = {path: entry for path, entry in roles.own.items() if entry.mode == LINK and path != skill.path}
    reached = snapshot.behind(links) | roles.dependencies
    ignored = {name for name in ignored if join(root, name) not in reached}
    shared = roles.dependencies | skill.indirect(snapshot)
    repository.preload((roles.content | shared).values())
    kept = {name or MAIN_FILE: entry for name, entry in roles.content.items() if name not in ignored}
    text = "\n".join([*instructions(snapshot, kept), *_texts(snapshot, shared)])
    unread = {name: entry for name, entry in kept.items() if not is_document(name)}
    while named := _named("\n".join([text, *_texts(snapshot, unread)]), ignored):
        ignored -= named
        text, unread = "", {name: roles.content[name] for name in named}
    return ignored


def _is_main(name: str) -> bool:
    return posixpath.basename(name).upper() in ("", MAIN_FILE.upper())


def _texts(snapshot: Snapshot, files: Files) -> list[str]:
    contents = (snapshot.read(entry.oid) for entry in files.values() if entry.mode != SUBMODULE)
    return [content.decode(errors="replace") for content in contents if b"\0" not in content]


def _named(text: str, names: set[str]) -> set[str]:
    """Finds the files that a text names in any case, by a glob such as `*.md`, or by their folder."""
    if not names:
        return set()
    lower = text.lower()
    folders = named_folders(text) if any("/" in name for name in names) else set()
    suffixes = tuple(re.findall(r"(?<![\w*])\*(\.\w+)", lower))

    def is_named(name: str) -> bool:
        own = re.escape(posixpath.basename(name))
        # A name without a suffix, such as LICENSE, is also a word.
        is_there = posixpath.basename(name).lower() in lower
        spelled = is_there and re.search(
            rf"(?<![^\W_])(?<!-){own}(?![^\W_])", text, re.IGNORECASE if "." in own else 0
        )
        by_folder = not folders.isdisjoint(map(posixpath.basename, parents(name)))
        return bool(spelled) or by_folder or name.lower().endswith(suffixes)

    return {*mentioned(text, names), *filter(is_named, names)}


class _Version:
    """A skill or a copy on one commit, without what it ignores."""

    def __init__(self, skill: Skill, snapshot: Snapshot, ignore: Ignore, repository: Repository) -> None:
        self._snapshot, self._ignore = snapshot, ignore
        content = skill.content(snapshot)
        self.ignored = {name: content[name] for name in ignored_files(skill, snapshot, repository)}
        self.labels: dict[tuple[str, str], str] = {}
        """Each label's value, by its document and its key."""
        whole = skill.fingerprint(snapshot)
        kept = {name: entry for name, entry in content.items() if name not in self.ignored}
        self.fingerprint = whole._replace(content=self._reduced(kept), shared=self._reduced(whole.shared))
        self.content = digest(self.fingerprint.content) if content else None

    def _reduced(self, files: Files) -> Files:
        reduced = dict(files)
        for name, entry in files.items():
            if _is_main(name) and entry.mode not in (LINK, SUBMODULE):
                found = self._unlabelled(entry)
                self.labels |= {(name, key): value for key, value in found.labels.items()}
                reduced[name] = entry._replace(oid=sha256(ascii(found.rest).encode()).hexdigest())
        return reduced

    def _unlabelled(self, entry: Entry) -> Unlabelled:
        try:
            return unlabelled(self._snapshot.read(entry.oid).decode(), self._ignore.lists_key)
        except UnicodeDecodeError:
            return Unlabelled(entry.oid, {})

    def adds_too_much(self, old: "_Version") -> bool:
        added: Counter[str] = Counter()
        for (name, key), value in self.labels.items() - old.labels.items():
            added[name] += len(key) + len(value)
        return any(size > MOST_NEW_TEXT for size in added.values())

    def edits(self, old: "_Version") -> list[str]:
        labels = [
            f"{key[1]} ({old.labels.get(key, 'unset')} → {self.labels.get(key, 'unset')})"
            for key in old.labels | self.labels
            if old.labels.get(key) != self.labels.get(key)
        ]
        return labels + sorted(f"'{name}'" for name in differing(old.ignored, self.ignored))


def ignored_edits(change: Change, repository: Repository) -> str | None:
    """Lists the edits to a skill and its copies, if there are some and all of them are ignored."""
    old, new = change.old, change.new
    if old is None or new is None or (ignore := old.entry.ignore) == Ignore():
        return None

    def versions(on_base: Skill, on_head: Skill) -> tuple[_Version, _Version]:
        base, head = old.snapshots
        return _Version(on_base, base, ignore, repository), _Version(on_head, head, ignore, repository)

    pairs = [versions(old, new)]
    if pairs[0][0].fingerprint != pairs[0][1].fingerprint:
        return None
    copies = [versions(copy, copy) for copy in change.copies]
    gone = [before for before, after in copies if before.content and not after.content]
    for before, after in copies:
        if not after.content:
            continue
        if not before.content:  # The copy is new, or has moved along with the skill.
            before = next((each for each in gone if each.content == after.content), pairs[0][0])
            gone = [each for each in gone if each is not before]
        pairs.append((before, after))
    if gone or any(after.content != before.content or after.adds_too_much(before) for before, after in pairs):
        return None
    edits = list(dict.fromkeys(edit for before, after in pairs for edit in after.edits(before)))
    return first_few(edits, _MOST_SHOWN) or None
