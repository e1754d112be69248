"""Finds what a change does to each gated skill, and so what must be evaluated. Runs no user code."""

from contextlib import suppress
from dataclasses import replace

from sage_action.config.load import Config
from sage_action.errors import ConfigError, Exit, SageError
from sage_action.plan.commits import Commits
from sage_action.plan.configs import Configs, load_configs
from sage_action.plan.edits import near_misses, suite_edits, workflow_edits
from sage_action.plan.moves import Moves
from sage_action.plan.plan import Plan
from sage_action.plan.repair import plan_repair
from sage_action.plan.request import Request
from sage_action.plan.selection import checked_skills, gated_skills
from sage_action.plan.skill import Skill
from sage_action.plan.variants import JobBuilder
from sage_action.repo.repository import Repository
from sage_action.repo.snapshot import Snapshot
from sage_action.report import Problem


class Ungated(SageError):
    """The change takes a skill away from the gate."""

    exit_code = Exit.BLOCKED


def make_plan(repository: Repository, commits: Commits, request: Request) -> Plan:
    head = repository.snapshot(commits.head) if commits.head else repository.working_tree()
    base = head if request.empty_base else repository.snapshot(commits.base)
    if request.warm:
        head = base
    plan = _plan(repository, base, head, request)
    if commits.head is None and any(
        (edit.kind, edit.change) == ("policy", "modified") for edit in plan.edits
    ):
        plan.notes.append("To try the new settings now, commit them by themselves and give --base HEAD.")
    for job in plan.jobs:
        job.attempt = request.attempt
    if request.shard and request.skills:
        # Each shard says what the whole run needs, so that the loss of all of one skill's shards shows.
        with suppress(ConfigError):  # The skill may be named only by flags.
            whole = _plan(repository, base, head, request._replace(skills=()))
            plan = replace(whole, jobs=plan.jobs, elsewhere=[job.name for job in whole.jobs])
    return replace(plan, request=request, commits=commits)


def _plan(repository: Repository, base: Snapshot, head: Snapshot, request: Request) -> Plan:
    configs = load_configs(repository.root, base, head, request.config)
    if configs.edit and configs.head and (configs.head.skills or request.skills):
        checked_skills(configs.head, request, configs.name, base, head)
    try:
        config = configs.governing(request)
        if config.skills or request.skills or not (configs.head and configs.head.skills):
            checked_skills(config, request, configs.name, base, head)
    except ConfigError as error:
        if configs.edit is None or configs.head is None or not (configs.base or configs.broken):
            raise
        return plan_repair(configs, request, base, head, error)
    return _Planner(repository, base, head, request, configs, config).plan()


class _Planner:
    def __init__(
        self,
        repository: Repository,
        base: Snapshot,
        head: Snapshot,
        request: Request,
        configs: Configs,
        config: Config,
    ) -> None:
        self.repository, self.base, self.head, self.request = repository, base, head, request
        self.configs = configs
        gated = self._skills(config, base, head)
        self.after = self._skills(configs.head or Config(), head) if configs.edit else gated
        """The skills that will be gated once head is merged."""
        self.moves = Moves(repository, base, head, self.after)
        self.adopted = set(gated) if configs.edit and not configs.base and request.adopt_config else set()
        if configs.edit and configs.base and configs.head:
            # Base says nothing of a skill that only head lists, except for the policy that all skills share.
            top = {**configs.head.top, "policy": configs.base.top.get("policy", {})}
            for path, skill in self._skills(configs.head._replace(top=top), head).items():
                if path not in gated or (
                    skill.has_suite(head) and not (gated[path].entry.command or gated[path].entry.cases)
                ):
                    gated[path] = skill
                    self.adopted.add(path)
        if request.skills and config.skills and not request.empty_base:
            # A skill that is asked for by its new path is still governed by its old entry.
            for path, entry in gated_skills(config, request._replace(skills=()), base).items():
                old = Skill(path, entry, (base, head), configs.name)
                moved = None if self.moves.present(old, head) else self.moves.moved(old, base, head)
                if moved and moved.path in gated:
                    gated[path] = old
        self.gated = gated
        self.patterns = request.skills or tuple(entry["path"] for entry in config.skills)
        self.builder = JobBuilder(repository, base, head, list(gated.values()))
        overall = config.settings(request.flags)
        self.result = Plan(
            request,
            notes=configs.notes(request),
            waiver_label=config.waiver_label,
            max_calls=overall.max_calls,
            concurrency=overall.concurrency if "concurrency" in {*config.top, *request.flags} else None,
        )

    def plan(self) -> Plan:
        self._require_suites()
        edits = [self.configs.edit] if self.configs.edit else []
        edits += workflow_edits(self.base, self.head)
        listed = {edit.path for edit in edits}
        self.result.edits = edits + [
            edit for edit in suite_edits(self.builder.skills, self.base, self.head) if edit.path not in listed
        ]
        for old, new in self._pairs():
            skill = new or old
            assert skill
            self.result.changed[skill.path] = [each for each in (old, new) if each]
            try:
                self._add(old, new)
            except SageError as error:
                self.result.problems.append(Problem.of(error, skill.path, skill.entry.policy))
        self._check_edited_cases()
        self.result.notes += near_misses(self.builder.skills, self.patterns, self.base, self.head)
        return self.result

    def _skills(self, config: Config, *snapshots: Snapshot) -> dict[str, Skill]:
        return {
            path: Skill(path, entry, (self.base, self.head), self.configs.name)
            for path, entry in gated_skills(config, self.request, *snapshots).items()
        }

    def _require_suites(self) -> None:
        """Among skills with suites, one without is a fact. When none has one, it is a mistake."""
        skills = list(self.gated.values())
        if not skills or any(skill.has_suite(snapshot) for skill in skills for snapshot in skill.snapshots):
            return
        first = skills[0]
        raise ConfigError(
            f"There is no suite to evaluate '{first.path}' with: {first.lack}.",
            "Give --command (in the action, 'command'), or correct the skill's entry in sage.yml.",
        )

    def _check_edited_cases(self) -> None:
        """Merging broken cases would stop the gate for everyone. A skill that is evaluated warns of that itself."""
        for skill in self.after.values():
            patterns = skill.expanded([skill.entry.cases]) if skill.entry.cases else []
            proposed = self.head.select(patterns)
            if proposed and proposed != self.base.select(patterns) and skill.path not in self.result.changed:
                from sage_action.plan.cases import check_cases

                try:
                    check_cases(self.repository, self.head, skill)
                except ConfigError as error:
                    self.result.problems.append(Problem.of(error, skill.path))

    def _pairs(self) -> list[tuple[Skill | None, Skill | None]]:
        """Finds each changed skill as it is on base and on head."""
        skills = list(self.gated.values())
        if self.request.empty_base:
            return [(None, skill) for skill in skills]
        if self.request.warm or self.request.every_skill:
            return [
                (skill, skill)
                for skill in skills
                if all(self.moves.present(skill, s) for s in skill.snapshots)
            ]
        changed = [skill for skill in skills if skill.fingerprint(self.base) != skill.fingerprint(self.head)]
        pairs: list[tuple[Skill | None, Skill | None]] = []
        for skill in changed:
            if self.moves.present(skill, self.base):
                after = (
                    skill
                    if self.moves.present(skill, self.head)
                    else self.moves.moved(skill, self.base, self.head)
                )
                taken = after and any(new and new.path == after.path for _, new in pairs)
                pairs.append((skill, None if taken else after))
        arrived = {new.path for _, new in pairs if new}
        for skill in changed:
            if skill.path not in arrived and self.moves.present(skill, self.head):
                pairs.append((self.moves.moved(skill, self.head, self.base), skill))
        return pairs

    def _add(self, old: Skill | None, new: Skill | None) -> None:
        had_suite = old is not None and old.has_suite(self.base)
        if new is None:
            assert old
            if had_suite:
                raise Ungated(
                    f"The gated skill '{old.path}' is deleted.",
                    "Restore it, unless the deletion is meant.",
                )
            self._pass(
                old,
                "deleted, no suite",
                f"'{old.path}' is deleted. It had no suite, so nothing is lost to the gate.",
            )
            return
        if not had_suite and not new.has_suite(self.head):
            self._pass(
                new,
                "no suite",
                f"'{new.path}' changed, but it has no suite and was not evaluated: {new.lack}.",
            )
            return
        moved = old is not None and old.path != new.path
        if old and moved:
            self._check_reach(old, new, had_suite)
            if old.fingerprint(self.base) == new.fingerprint(self.head):
                self._pass(new, "moved unchanged", f"'{old.path}' moved to '{new.path}' unchanged.")
                return
        job = self.builder.job(old, new, adopted=(old or new).path in self.adopted)
        if old is None:
            job.notes.insert(0, "The skill is compared with an empty one.")
        elif moved:
            job.notes.insert(0, f"The skill moved from '{old.path}', and is compared with its old self.")
        self.result.jobs.append(job)

    def _pass(self, skill: Skill, why: str, note: str) -> None:
        self.result.unjudged[skill.path] = why
        self.result.notes.append(note)

    def _check_reach(self, old: Skill, new: Skill, had_suite: bool) -> None:
        landed = self.after.get(new.path)
        if had_suite and not (landed and landed.has_suite(self.head)):
            error = Ungated(
                f"'{old.path}' moves to '{new.path}', where it is not gated or has no suite.",
                "Gate the new path and move the suite along.",
            )
            self.result.problems.append(Problem.of(error, new.path, old.entry.policy))
