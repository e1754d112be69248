"""The temporary trees in which one skill's own commands run."""

import re
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field

from sage_action.config.settings import COMMAND_SECONDS, SkillEntry
from sage_action.errors import ResultsError, SageError
from sage_action.repo.skills import named_paths
from sage_action.repo.snapshot import Snapshot, digest
from sage_action.repo.trees import Variant, temporary_tree
from sage_action.runners.calls import Recipe
from sage_action.runners.machine import Machine
from sage_action.runners.masking import looks_secret
from sage_action.runners.shell import Shell

GRADING = "grading"
"""The role of the tree in which graders run. It is made from base, and neither side's agent runs there."""

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_PLACE_NOT_SETTING = re.compile(r"(SAGE|GITHUB|RUNNER|ACTIONS)_.*|HOME|PATH|PWD|TMPDIR")


@dataclass
class _Tree:
    opening: threading.Lock = field(default_factory=threading.Lock)
    closing: ExitStack = field(default_factory=ExitStack)
    shell: Shell | None = None
    error: SageError | None = None


class Site:
    """Makes each variant's tree when it is first needed, and runs `setup` there once.

    A `setup` may take a port or install the skill for the whole machine. So unless `parallel` is set, a side's
    tree lasts only for its turn, and ends the servers that the graders' `setup` started.
    """

    def __init__(
        self, machine: Machine, settings: SkillEntry, base: Variant, suite: list[str], config_name: str
    ) -> None:
        """`suite` holds the patterns of the suite's files."""
        self.machine, self.settings, self.base = machine, settings, base
        self._suite, self._config_name = suite, config_name
        self._trees: dict[str, _Tree] = {}
        self._lock = threading.Lock()
        self._closed = False

    def shell(self, variant: Variant) -> Shell:
        with self._lock:
            tree = self._trees.setdefault(variant.role, _Tree())
        with tree.opening:
            if tree.error is None and tree.shell is None:
                try:
                    tree.shell = self._set_up(variant, tree.closing)
                except SageError as error:
                    tree.error = error
        if tree.error:
            raise tree.error
        assert tree.shell
        return tree.shell

    def grading_shell(self) -> Shell:
        return self.shell(self.base._replace(role=GRADING))

    def end_turn(self) -> None:
        if not self.settings.parallel:
            for role in self._trees.keys() - {GRADING}:
                self._trees.pop(role).closing.close()

    def close(self) -> None:
        """Ends every command and removes the trees, even while a `setup` is running."""
        with self._lock:
            self._closed = True
            for tree in self._trees.values():
                tree.closing.close()

    def recipe(self, commands: list[str]) -> Recipe:
        """Covers the whole tree unless `suite_files` narrows it, since users' code can read any file."""
        settings, skill, env = self.settings, self.base.path, self.machine.env
        tree = Snapshot("", self.base.common, self.machine.repository.read)
        own = tree.select(named_paths(commands, skill))
        files = tree.select(self._suite) | own if settings.suite_files else tree.files
        # Settings and cases are keyed by their own content, and an answer does not depend on how it is graded.
        grading = {path for path in named_paths(settings.grading_commands, skill) if path not in own}
        ignored = {self._config_name, *tree.select(filter(None, [settings.cases])), *grading}
        variables = {}
        for name in (*settings.required_env, *_VARIABLE.findall(" ".join(commands))):
            if not looks_secret(name) and not _PLACE_NOT_SETTING.fullmatch(name):
                variables[name] = env.get(name)
        # Without its key, a suite may record failures instead of errors. A secret's value stays out.
        for name, value in env.items():
            if value and looks_secret(name) and not _PLACE_NOT_SETTING.fullmatch(name):
                variables[name] = "set"
        kept = {path: entry for path, entry in files.items() if path not in ignored}
        return Recipe(commands, settings.link, variables, digest(kept))

    def _set_up(self, variant: Variant, closing: ExitStack) -> Shell:
        machine, settings = self.machine, self.settings
        machine.require_env(settings.required_env)
        timeout = settings.timeout if settings.timeout and not settings.cases else COMMAND_SECONDS
        with self._lock:
            if self._closed:
                raise ResultsError("The run was stopped.", "Run it again.")
            if not settings.parallel and (grading := self._trees.get(GRADING)) and grading.shell:
                grading.shell.end_servers()
            folder = closing.enter_context(temporary_tree(machine.repository, variant, settings.link))
            env = {**machine.env, "SAGE_SKILL": variant.path}
            shell = closing.enter_context(Shell(folder, env, timeout, machine.log))
        if settings.setup:
            shell.set_up(settings.setup)
        return shell
