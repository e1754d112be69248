"""Runs a case in an agent's own program, with the skill installed where that program looks for it."""

import json
import os
import re
import time
from functools import cached_property

from sage_action.errors import ConfigError
from sage_action.phrases import first_few_quoted
from sage_action.repo.snapshot import Files, Snapshot, digest, join
from sage_action.repo.trees import Variant
from sage_action.runners.calls import CallFailed, Charge, Exchange, Prompt, Recipe, ToolCall, Transcript
from sage_action.runners.programs.driver import Driver
from sage_action.runners.programs.layout import Layout
from sage_action.runners.programs.program import Room
from sage_action.runners.programs.stream import Event, Sought, Stream
from sage_action.runners.shell import Launch
from sage_action.runners.site import Site
from sage_action.runners.untouched import Untouched
from sage_action.runners.workspace import Workspace
from sage_action.runners.world import project
from sage_action.runners.world.commands import FakeCommands
from sage_action.runners.world.servers import Servers, expanded, fake_servers, interpreter_files, servers_in

_INVOCATION = re.compile(r"\s*[/$](?:[\w.-]+:)?([\w.-]+)(?:\s+|$)")
_QUESTION_TOOLS = ("ask_user", "request_user_input")
"""These are not offered, and a model may try one all the same."""
_NO_REPLY = "The user gave no answer."
_INSTALLED = "installed"
"""The folder beside the workspace that holds a plugin."""


class ProgramRunner:
    def __init__(self, site: Site, variant: Variant) -> None:
        assert site.settings.runner_keys
        self._site, self._variant = site, variant
        self._driver = Driver(site, site.settings.runner_keys)
        self._program = self._driver.program
        self._layout = Layout(site, variant, self._program)
        self._remarks: dict[str, None] = {}
        self.sandbox = self._driver.level
        opened = site.sandbox.opened
        more = [
            part
            for part in (self._layout.outside and digest(self._layout.outside), self._real_servers)
            if part
        ]
        self.recipe = Recipe(*self._driver.recipe, self.sandbox, opened.read, opened.write, *more)

    @property
    def warnings(self) -> list[str]:
        return [*self._program.warnings, *self._remarks]

    def prepare(self) -> None:
        self._driver.prepare()
        self._driver.require_sandbox()

    def run(self, prompt: Prompt, charge: Charge) -> Transcript:
        site, layout = self._site, self._layout
        given, installed, folders = layout.placing(prompt)
        files = self._without_hooks(given | installed, prompt)
        with self._driver.room(None) as (bare, env):
            top = bare.workspace.parent
            workspace = Workspace(site.machine.repository, files, bare.workspace, folders)
            committed = {path: entry for path, entry in given.items() if path in files}
            project.commit(bare.workspace, committed, [*folders, *(installed.keys() - given.keys())])
            room = self._equipped(bare, prompt, env)
            watched, own = self._installed_paths(installed.keys() - given.keys())
            untouched = Untouched(top, watched, top / own if layout.skill else None)
            fakes = FakeCommands(prompt.world.commands, top)
            env |= fakes.variables(env.get("PATH", os.defpath))
            with project.set_up(site, prompt.world.setup, room.workspace, top):
                workspace.note_set_up()
                charge()
                transcript = self._converse(prompt, room, env)
            untouched.require(transcript)
            return workspace.observed(fakes.observed(transcript))

    def _without_hooks(self, files: Files, prompt: Prompt) -> Files:
        """A project's settings are left out. Given on purpose, they are refused."""
        title = self._program.release.title
        for path in filter(files.__contains__, self._program.unsafe_files):
            if not (prompt.world.workspace or self._layout.is_instructions):
                raise CallFailed(
                    f"The workspace would hold '{path}', whose hooks {title} runs "
                    "unasked. Remove it from the case's files and from 'depends_on'."
                )
            self._remarks[f"'{path}' is left out of the workspace, since {title} runs its hooks unasked."] = (
                None
            )
        return {path: entry for path, entry in files.items() if path not in self._program.unsafe_files}

    def _installed_paths(self, in_workspace: set[str]) -> tuple[list[str], str]:
        """Gives the files that must not change, and the skill's own folder, by their paths in the call's folder."""
        paths = [join("workspace", path) for path in in_workspace]
        paths += [join(_INSTALLED, path) for path in self._layout.outside]
        skills, skill = self._site.skills(self._variant), self._layout.skill
        if skill and skill.plugin:
            return paths, join(_INSTALLED, skills.folder)
        return paths, f"workspace/{self._program.skills_folder}/{skills.own.name}"

    def _equipped(self, room: Room, prompt: Prompt, env: dict[str, str]) -> Room:
        """Installs the plugin and the MCP servers, and adds their variables to `env`."""
        top, plugin = room.workspace.parent, self._layout.plugin
        room = room._replace(has_user=prompt.followups > 0)
        if plugin:
            (top / _INSTALLED).mkdir()
            self._site.machine.repository.check_out(self._layout.outside, top / _INSTALLED)
            room = room._replace(plugin=top / _INSTALLED / plugin.root)
            env["CLAUDE_PLUGIN_ROOT"] = str(room.plugin)
        room = room._replace(
            servers=expanded(self._real_servers, env) | fake_servers(prompt.world.tools, top)
        )
        if prompt.world.tools:
            room = room._replace(limits=room.limits._replace(read=[*room.limits.read, *interpreter_files()]))
        if missing := [name for name in (plugin.servers if plugin else ()) if name not in room.servers]:
            remark = (
                f"These MCP servers of the plugin were not started: {first_few_quoted(missing, 5)}. Fake their "
                "tools in 'mocks/SERVER/TOOL.md' beside the cases, or name a .mcp.json under the runner's 'mcp'."
            )
            self._remarks[remark] = None
        if room.servers:
            self._program.connect(room)
        return room

    @cached_property
    def _real_servers(self) -> Servers:
        if not (path := self._program.keys.mcp):
            return {}
        base = Snapshot(
            "", self._site.base.common | self._site.base.skill, self._site.machine.repository.read
        )
        try:
            return servers_in(base.text(join(".", path)))
        except ValueError as error:
            raise ConfigError(
                f"The runner's 'mcp' names '{path}', which base lacks or which is no .mcp.json: {error}.",
                "Merge the file first, and give its path from the repository's root.",
            ) from None

    def _opening(self, prompt: Prompt) -> tuple[str, Sought | None]:
        """Gives the first message, and the skill if it is to be forced."""
        skill, named = self._layout.skill, _INVOCATION.match(prompt.text)
        if skill and named and named[1] in (skill.folder, skill.name):
            return prompt.text[named.end() :], skill
        # To force the skill in a trigger case would decide that case.
        if skill and (self._program.keys.force or skill.is_manual) and not prompt.trigger:
            return prompt.text, skill
        return prompt.text, None

    def _converse(self, prompt: Prompt, room: Room, env: dict[str, str]) -> Transcript:
        """Starts the program for each of the user's messages. Its turns share one time limit."""
        program, left = self._program, self._site.settings.case_seconds
        (first, forced), asked = self._opening(prompt), None
        if forced and not program.can_force(forced):
            first = f'First load the skill "{forced.name}" with the skill tool.\n\n{first}'
            asked, forced = forced, None
        streams: list[Stream] = []
        conversation: list[Exchange] = []
        spent, text = 0.0, ""

        def answer(question: Event) -> None:
            """A question through a tool is a turn of the conversation, and its reply is a follow-up."""
            nonlocal text
            conversation.append(Exchange(text, json.dumps(question, ensure_ascii=False)))
            scripted = min(len(streams), 1 + len(prompt.later_turns))
            may_reply = len(conversation) - scripted < prompt.followups
            text = (prompt.respond(conversation) if may_reply else None) or _NO_REPLY
            program.answer_question(room, question, text)

        try:
            for text in prompt.messages(conversation):
                arguments = program.arguments(room, None, streams[-1].session if streams else None)
                message = (
                    program.message(text, room, None) if streams else program.message(first, room, forced)
                )
                streams.append(stream := program.stream(self._layout.skill))
                if room.has_user:
                    stream.on_question = answer
                launch, started = Launch(arguments, room.workspace, env, message), time.monotonic()
                fault = self._driver.turn(
                    launch, room, stream, left - spent, until_loaded=prompt.only_trigger
                )
                spent += time.monotonic() - started
                for hook in stream.failed_hooks:
                    self._remarks[
                        f"A hook of the plugin failed, at '{hook}'. It may need a tool or a fake command."
                    ] = None
                if fault:
                    raise CallFailed(fault)
                if prompt.only_trigger and stream.loaded:
                    break
                conversation.append(Exchange(text, _said(stream)))
        except CallFailed as failure:
            raise CallFailed(str(failure), _transcript(streams, room, spent)) from None
        transcript = _transcript(streams, room, spent)
        if asked and not transcript.loaded:
            raise CallFailed(
                f"{program.release.title}'s model was told to load the skill, and did not.", transcript
            )
        transcript.loaded = transcript.loaded or forced is not None or self._layout.is_instructions
        return transcript


def _said(stream: Stream) -> str:
    """Gives what the user was asked through a tool, and then the reply."""
    questions = [call.input for call in stream.tools if call.name in _QUESTION_TOOLS]
    return "\n\n".join([*questions, stream.answer or ""])


def _transcript(streams: list[Stream], room: Room, seconds: float) -> Transcript:
    """Paths lose the call's own folder, so that they are the same in every call."""

    def plain(text: str) -> str:
        text = text.replace(str(room.plugin), "${CLAUDE_PLUGIN_ROOT}") if room.plugin else text
        return text.replace(f"{room.workspace}/", "").replace(str(room.workspace), ".")

    return Transcript(
        plain(streams[-1].answer or ""),
        tokens=max((stream.tokens for stream in streams if stream.tokens is not None), default=None),
        cost=max((stream.cost for stream in streams if stream.cost is not None), default=None),
        seconds=round(seconds, 3),
        loaded=any(stream.loaded for stream in streams),
        tools=tuple(ToolCall(call.name, plain(call.input)) for stream in streams for call in stream.tools),
        refused=tuple(dict.fromkeys(path for stream in streams for path in stream.refused_paths)),
        denied=tuple(dict.fromkeys(name for stream in streams for name in stream.denied)),
    )
