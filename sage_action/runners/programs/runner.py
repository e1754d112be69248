"""Runs a case in an agent's own program, with the skill installed where that program looks for it."""

import re
import time
from functools import cached_property

from sage_action.repo.front_matter import split
from sage_action.repo.skills import MAIN_FILE
from sage_action.repo.snapshot import Files
from sage_action.repo.trees import Variant
from sage_action.runners.calls import CallFailed, Charge, Prompt, Recipe, ToolCall, Transcript
from sage_action.runners.programs.driver import Driver
from sage_action.runners.programs.program import Room
from sage_action.runners.programs.stream import Sought, Stream
from sage_action.runners.shell import Launch
from sage_action.runners.site import Site
from sage_action.runners.untouched import Untouched
from sage_action.runners.workspace import Workspace

_NOT_INVOCABLE = re.compile(r"^user-invocable:\W*(false|no|off|0)\b", re.IGNORECASE | re.MULTILINE)


class ProgramRunner:
    def __init__(self, site: Site, variant: Variant) -> None:
        assert site.settings.runner_keys
        self._site, self._variant = site, variant
        self._driver = Driver(site, site.settings.runner_keys)
        self._program = self._driver.program
        self.sandbox = self._driver.level
        self.recipe = Recipe(
            *self._driver.recipe, self.sandbox, site.sandbox.opened.read, site.sandbox.opened.write
        )
        self.warnings = self._program.warnings

    def prepare(self) -> None:
        self._driver.prepare()
        self._driver.require_sandbox()

    def run(self, prompt: Prompt, charge: Charge) -> Transcript:
        files = self._files(prompt)
        with self._driver.room(None) as (room, env):
            leave_out = [self._program.skills_folder]
            workspace = Workspace(self._site.machine.repository, files, room.workspace, leave_out)
            own = room.workspace / self._program.skills_folder / self._site.skills(self._variant).own.name
            installed = Untouched(
                room.workspace, files.keys() - prompt.files.keys(), own if self._skill else None
            )
            charge()
            transcript = self._converse(prompt, room, env)
            installed.require(transcript)
            return workspace.observed(transcript)

    @cached_property
    def _skill(self) -> Sought | None:
        """It is None on a new skill's empty base."""
        own = self._site.skills(self._variant).own
        if not own.files:
            return None
        main = own.files.get(MAIN_FILE)
        text = self._site.machine.repository.read(main.oid).decode(errors="replace") if main else ""
        keys, body = split(text.replace("\r\n", "\n"))
        return Sought(own.name, own.title or own.name, body, not _NOT_INVOCABLE.search(keys))

    def _files(self, prompt: Prompt) -> Files:
        skills = self._site.skills(self._variant)
        files = prompt.files | skills.placed(self._program.skills_folder, competing=prompt.trigger)
        if unsafe := [path for path in self._program.unsafe_files if path in files]:
            raise CallFailed(
                f"The workspace would hold '{unsafe[0]}', whose hooks {self._program.release.title} runs "
                "unasked. Remove it from the case's files and from 'depends_on'."
            )
        return files

    def _converse(self, prompt: Prompt, room: Room, env: dict[str, str]) -> Transcript:
        """Starts the program for each of the user's messages, all within one time limit."""
        program, started = self._program, time.monotonic()
        # To force the skill in a trigger case would decide that case.
        forced = self._skill if program.keys.force and not prompt.trigger else None
        first, asked = prompt.text, None
        if forced and not program.can_force(forced):
            first = f'First load the skill "{forced.name}" with the skill tool.\n\n{first}'
            asked, forced = forced, None
        streams: list[Stream] = []
        for text in (first, *prompt.later_turns):
            arguments = program.arguments(room, None, streams[-1].session if streams else None)
            message = program.message(text, room, None if streams else forced)
            streams.append(stream := program.stream(self._skill))
            left = started + self._site.settings.case_seconds - time.monotonic()
            launch = Launch(arguments, room.workspace, env, message)
            if fault := self._driver.turn(launch, room, stream, left, until_loaded=prompt.only_trigger):
                raise CallFailed(fault, _transcript(streams, room, started))
            if prompt.only_trigger and stream.loaded:
                break
        transcript = _transcript(streams, room, started)
        if asked and not transcript.loaded:
            raise CallFailed(
                f"{program.release.title}'s model was told to load the skill, and did not.", transcript
            )
        transcript.loaded = transcript.loaded or forced is not None
        return transcript


def _transcript(streams: list[Stream], room: Room, started: float) -> Transcript:
    """Paths lose the call's own folder, so that they are the same in every call."""

    def plain(text: str) -> str:
        return text.replace(f"{room.workspace}/", "").replace(str(room.workspace), ".")

    return Transcript(
        plain(streams[-1].answer or ""),
        tokens=max((stream.tokens for stream in streams if stream.tokens is not None), default=None),
        cost=max((stream.cost for stream in streams if stream.cost is not None), default=None),
        seconds=round(time.monotonic() - started, 3),
        loaded=any(stream.loaded for stream in streams),
        tools=tuple(ToolCall(call.name, plain(call.input)) for stream in streams for call in stream.tools),
        refused=tuple(dict.fromkeys(path for stream in streams for path in stream.refused_paths)),
        denied=tuple(dict.fromkeys(name for stream in streams for name in stream.denied)),
    )
