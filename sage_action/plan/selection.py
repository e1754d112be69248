"""The skills that a configuration gates, each with its settings."""

import posixpath
from collections.abc import Collection, Iterable

from sage_action.config.load import Config, Keys
from sage_action.config.settings import SkillEntry
from sage_action.errors import ConfigError
from sage_action.plan.named import Library
from sage_action.plan.request import Request
from sage_action.plan.skill import Skill
from sage_action.repo.skills import MAIN_FILE, all_skills, find_skills, skill_name
from sage_action.repo.snapshot import Snapshot, is_glob


def gated_skills(config: Config, request: Request, *snapshots: Snapshot) -> dict[str, SkillEntry]:
    """A skill that several entries match gets all their keys; an exact path overrides a glob."""
    matches: dict[str, list[Keys]] = {}
    for entry in sorted(config.skills, key=lambda entry: not is_glob(entry["path"])):
        for path in find_skills(entry["path"], *snapshots):
            matches.setdefault(path, []).append(entry)
    paths = sorted(matches)
    if request.skills:
        asked = (path for pattern in request.skills for path in find_skills(pattern, *snapshots))
        paths = [_configured_as(path, matches) for path in asked]
    return {path: config.entry(path, matches.get(path, []), request.flags) for path in paths}


def skills_of(
    config: Config, request: Request, name: str, commits: tuple[Snapshot, Snapshot], *where: Snapshot
) -> dict[str, Skill]:
    """Finds the gated skills in `where`, or else in both commits."""
    entries = gated_skills(config, request, *(where or commits))

    def every_skill() -> Iterable[Skill]:
        if not request.skills:
            return skills.values()
        listed = skills_of(config, request._replace(skills=()), name, commits, *where)
        return (listed | skills).values()

    library = Library(every_skill)
    skills = {path: Skill(path, entry, commits, name, library=library) for path, entry in entries.items()}
    return dict(skills)


def checked_skills(
    config: Config, request: Request, name: str, base: Snapshot, head: Snapshot, deleted: Collection[str]
) -> dict[str, Skill]:
    """A path that matches nothing would pass every pull request, so it is an error unless it was `deleted`."""
    if not (request.skills or config.skills):
        raise ConfigError(
            "No skill is named.",
            "Give --skill and --command (in the action, 'skill' and 'command'), or list skills in sage.yml.",
        )
    for pattern in unmatched(config, request, base, head):
        if pattern not in deleted:
            raise no_such_skill(pattern, "on base or head", head)
    skills = skills_of(config, request, name, (base, head))
    for skill in skills.values():
        skill.check(deleted)
    return skills


def no_such_skill(pattern: str, where: str, snapshot: Snapshot) -> ConfigError:
    """Suggests the path of a skill that was given by its name alone."""
    alike = [path for path in all_skills(snapshot) if skill_name(path).casefold() == pattern.casefold()]
    remedy = (
        "Check its spelling and letter case. It starts at the repository's root, and git must not ignore it."
    )
    return ConfigError(
        f"The skill path '{pattern}' matches nothing {where}.",
        f"Did you mean '{alike[0]}'?" if alike else remedy,
    )


def unmatched(config: Config, request: Request, *snapshots: Snapshot) -> list[str]:
    patterns = request.skills or [entry["path"] for entry in config.skills]
    return [pattern for pattern in patterns if not find_skills(pattern, *snapshots)]


def unmatched_dependencies(skills: Iterable[Skill]) -> list[str]:
    return sorted({pattern for skill in skills for pattern in skill.unmatched(skill.entry.depends_on)})


def _configured_as(path: str, matches: dict[str, list[Keys]]) -> str:
    """Naming a configured folder's SKILL.md means that folder."""
    folder, name = posixpath.split(path)
    return folder if name == MAIN_FILE and path not in matches and folder in matches else path
