"""GitHub's Copilot CLI."""

import json
import os
import re
import shlex
from contextlib import suppress

from sage_action.runners.programs.program import SERVERS_FILE, Program, Room
from sage_action.runners.programs.providers import CopilotProvider
from sage_action.runners.programs.stream import Event, Sought, Stream
from sage_action.runners.world import commands

_USAGE_FILE = "usage.json"
_WEB_TOOLS = ("web_fetch", "web_search")
_ALLOWS_WEB = re.compile(
    r"--(allow-url|allow-all-urls|allow-all|yolo)(=|$)|(--[\w-]+=)?(url|web_fetch|web_search)\b"
)


class CopilotStream(Stream):
    def __init__(self, skill: Sought | None) -> None:
        super().__init__(skill)
        self._calls: dict[str, Event] = {}
        self._said = ""
        self._unfinished: set[str] = set()
        """The messages that were begun since the last tool call, and not completed."""

    def read(self, event: Event) -> None:
        data = event.get("data") or {}
        is_own = not event.get("agentId") and not data.get("parentToolCallId")
        match event.get("type"):
            case "session.skills_loaded":
                self.found = any(self.is_skill(skill["name"]) for skill in data["skills"])
            case "assistant.turn_start" if is_own:
                self.turns += 1
            case "assistant.message_start" if is_own:
                self._unfinished.add(data["messageId"])
            case "assistant.turn_retry" if is_own:
                self._unfinished.clear()
            case "assistant.message" if is_own:
                self._read_message(data)
            case "tool.execution_start":
                self._calls[data["toolCallId"]] = data
                self.add_tool(_tool_name(data), data.get("arguments", {}))
            case "tool.execution_complete":
                self._read_outcome(self._calls[data["toolCallId"]], data)
            case "model.call_failure":
                self.trouble = f"{data.get('statusCode') or 'no connection'} ({data.get('errorMessage')})"
                self.refused |= data.get("statusCode") == 401 and bool(data.get("isByok"))
            case "session.error":
                self.failure = data["message"]
                self.refused |= data.get("errorType") == "authentication"
            case "result":
                self._read_result(event)

    def _read_message(self, data: Event) -> None:
        self._unfinished.discard(data["messageId"])
        if data.get("toolRequests"):
            self._said = ""
            self._unfinished.clear()
        elif data["content"]:
            self._said = data["content"]

    def _read_outcome(self, call: Event, outcome: Event) -> None:
        self.add_output([(outcome.get("result") or {}).get("content"), outcome.get("error")])
        if outcome["success"]:
            self.loaded |= call["toolName"] == "skill" and self.is_skill(call["arguments"].get("skill"))
        elif (outcome.get("error") or {}).get("code") == "denied":
            self.denied.append(call["toolName"])

    def _read_result(self, event: Event) -> None:
        """At the token limit the program asks the model to go on, reports only the last piece, and exits 0."""
        self.session = event["sessionId"]
        if self._unfinished:
            self.failure = self.failure or "Its reply was cut off at the model's token limit."
        elif event["exitCode"] == 0:
            self.answer = self._said


def _tool_name(call: Event) -> str:
    if call.get("mcpServerName"):
        return f"mcp__{call['mcpServerName']}__{call['mcpToolName']}"
    return str(call["toolName"])


class Copilot(Program):
    also_reads = ("CLAUDE.md", ".github/copilot-instructions.md")
    skills_folder = ".agents/skills"
    stream = CopilotStream
    provider_type = CopilotProvider
    unpack_env = "COPILOT_PKG_CACHE_HOME"

    def can_force(self, skill: Sought) -> bool:
        return False

    def configure(self, room: Room, system: str | None) -> dict[str, str]:
        if system is not None:
            (room.workspace / "AGENTS.md").write_text(system, "utf-8")
        # It puts what a login shell has on PATH before the job's own folders.
        folders = f"{room.workspace.parent / commands.FOLDER}:{self.env.get('PATH', os.defpath)}"
        (room.home / ".profile").write_text(f"PATH={shlex.quote(folders)}\n", "utf-8")
        return self.provider.variables

    def arguments(self, room: Room, system: str | None, session: str | None) -> list[str]:
        arguments = ["--output-format=json", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps"]
        arguments += [
            "--disable-client-telemetry",
            f"--secret-env-vars={','.join(self.provider.secret_names)}",
        ]
        arguments += self._permissions(room) if system is None else ["--available-tools=none"]
        arguments += [f"--additional-mcp-config=@{room.home / SERVERS_FILE}"] if room.servers else []
        options = {"model": self.keys.model, "resume": session, "usage-output-file": room.home / _USAGE_FILE}
        return [
            *arguments,
            *(f"--{name}={value}" for name, value in options.items() if value),
            *self.keys.args,
        ]

    def _permissions(self, room: Room) -> list[str]:
        """Its check of URLs also stops commands. So that check goes, and the web tools are offered only on request."""
        arguments = ["--allow-all-tools"]
        if room.is_confined:
            arguments += ["--allow-all-paths", "--allow-all-urls"]
        if not any(map(_ALLOWS_WEB.match, self.keys.args)):
            arguments += (f"--excluded-tools={tool}" for tool in _WEB_TOOLS)
        return arguments

    def message(self, text: str, room: Room, forced: Sought | None) -> str:
        return text

    def complete(self, stream: Stream, room: Room, errors: str) -> None:
        stream.refused |= not stream.turns and "authenticat" in errors.lower()
        file = room.home / _USAGE_FILE
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            if file.is_file() and not file.is_symlink():
                usages = [model["usage"] for model in json.loads(file.read_bytes())["modelMetrics"].values()]
                stream.tokens = sum(usage["inputTokens"] + usage["outputTokens"] for usage in usages)
