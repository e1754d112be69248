"""Claude Code, in its print mode."""

import json
import re
import shlex
from pathlib import Path
from tempfile import NamedTemporaryFile

from sage_action.repo.front_matter import field
from sage_action.runners.programs import claude_hook
from sage_action.runners.programs.program import INERT, SERVERS_FILE, Probe, Program, Room, mounts_of
from sage_action.runners.programs.providers import ClaudeProvider
from sage_action.runners.programs.stream import Event, Sought, Stream
from sage_action.sandbox.confinement import Confinement

_ALLOWED = "Skill,Bash,Read,Write,Edit,Glob,Grep,NotebookEdit"
_NEEDING_NO_APPROVAL = (
    "Agent,ListAgents,SendMessage,ToolSearch,Monitor,ReportFindings,ScheduleWakeup,EnterWorktree,ExitWorktree,"
    "CronCreate,CronDelete,CronList,TodoWrite,TaskCreate,TaskGet,TaskList,TaskUpdate,TaskOutput,TaskStop"
)
_APPROVAL = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
_UNFINISHED_FILE = re.compile(r"\.tmp\.\d+\.[0-9a-f]+\b")
_GUARDED = (
    *(
        ".bash_profile",
        ".bashrc",
        ".profile",
        ".zprofile",
        ".zshrc",
        ".gitconfig",
        ".gitmodules",
        ".ripgreprc",
    ),
    *(".idea", ".vscode", ".mcp.json", ".claude"),
)
_ASK, _REPLY_FILE = "AskUserQuestion", "reply.json"
_HOOK_BLOCKED = re.compile(r"PreToolUse:\S+ hook ")
_TOOL_NAME = re.compile(r"\b[A-Z]\w+")
_RULE = re.compile(r"\(.*?\)")
_MENTION = re.compile(r"(?<!\w)(?=@)", re.ASCII)
_MEMORIES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**")
_MESSAGE_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_MODEL_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")


class ClaudeStream(Stream):
    def __init__(self, skill: Sought | None) -> None:
        super().__init__(skill)
        self._loading: set[str] = set()
        self._kept_out: set[str] = set()
        """The tool calls that the sandbox or a plugin's hook refused. Those are no denials of the program's."""
        self._tokens_by_message: dict[str, int] = {}
        self._has_asked_model = False

    def read(self, event: Event) -> None:
        match event.get("type"), event.get("subtype"):
            case "system", "init":
                self.session = event["session_id"]
                # The list leaves out any other.
                if self.skill and self.skill.user_invocable and not self.skill.waits_for_paths:
                    self.found = any(map(self.is_skill, event.get("skills", ())))
            case "system", "api_retry":
                self.trouble = f"{event.get('error_status') or 'no connection'} ({event.get('error')})"
                self.refused |= event.get("error_status") == 401
            case "system", "hook_response" if event.get("outcome") == "error":
                self.failed_hooks.append(event["hook_event"])
            case "assistant", _:
                self._read_reply(event["message"])
            case "user", _:
                for block in _blocks(event["message"], "tool_result"):
                    self.loaded |= block["tool_use_id"] in self._loading and not block.get("is_error")
                    self._read_output(block)
            case "result", _:
                self._read_result(event)

    def _read_reply(self, message: Event) -> None:
        """Each block of a reply comes as an event of its own, which repeats the reply's usage."""
        self._has_asked_model |= message.get("model") != "<synthetic>"
        usage = message.get("usage") or {}
        self._tokens_by_message[message["id"]] = sum(usage.get(name) or 0 for name in _MESSAGE_TOKENS)
        self.tokens = sum(self._tokens_by_message.values())
        for block in _blocks(message, "tool_use"):
            self.add_tool(block["name"], block["input"])
            if block["name"] == "Skill" and self.is_skill(str(block["input"].get("skill")).lstrip("/")):
                self._loading.add(block["id"])
            if block["name"] == _ASK:
                self.on_question(block["input"])

    def _read_output(self, block: Event) -> None:
        output = block.get("content")
        if block.get("is_error") and isinstance(output, str):
            output = _UNFINISHED_FILE.sub("", output)
            if _HOOK_BLOCKED.match(output):
                self._kept_out.add(block["tool_use_id"])
            if claude_hook.REFUSAL in output:
                self._kept_out.add(block["tool_use_id"])
                output = output[output.rindex(claude_hook.REFUSAL) :]
        self.add_output(output)

    def _read_result(self, event: Event) -> None:
        """The subtype is "success" even after an API error."""
        models = event.get("modelUsage", {}).values()
        self.tokens = sum(model.get(name) or 0 for model in models for name in _MODEL_TOKENS)
        is_priced = all(model.get("costBasis") != "unknown" for model in models)
        self.cost = event.get("total_cost_usd") if is_priced else None
        denials = event.get("permission_denials", ())
        self.denied += (
            each["tool_name"] for each in denials if each.get("tool_use_id") not in self._kept_out
        )
        self.refused |= event.get("api_error_status") == 401
        if event["subtype"] == "error_max_turns":
            self.failure = "It reached 'max_turns'."
        elif event["is_error"] or event["subtype"] != "success":
            self.failure = event.get("result") or " ".join(event.get("errors", ())) or event["subtype"]
        elif not self._has_asked_model and not models:  # As when a command in a forced skill fails.
            self.failure = f"It asked no model. {event['result']}"
        else:
            self.answer = event["result"]


def _blocks(message: Event, kind: str) -> list[Event]:
    content = message["content"]
    return [] if isinstance(content, str) else [block for block in content if block["type"] == kind]


def _hook(tools: str, command: str) -> list[Event]:
    return [{"matcher": tools, "hooks": [{"type": "command", "command": command}]}]


def _own_sandbox(limits: Confinement, secret_names: list[str]) -> Event:
    read, write, hidden = mounts_of(limits)
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {"denyRead": ["/", *hidden], "allowRead": [*read, *write], "allowWrite": write},
        "network": {"allowLocalBinding": True},
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secret_names]},
    }


class Claude(Program):
    skills_folder = ".claude/skills"
    stream = ClaudeStream
    provider_type = ClaudeProvider
    instructions_file = "CLAUDE.md"
    also_reads = (".claude/CLAUDE.md",)
    loads_plugins = True
    unsafe_files = (".claude/settings.json",)
    own_sandbox_needs = (
        "On Linux it needs bubblewrap, socat and user namespaces, and no '--settings' in 'args'."
    )

    @property
    def has_own_sandbox(self) -> bool:
        return not self.given("--settings")

    def probe(self, room: Room, script: Path) -> Probe:
        """A skill's command runs as the skill loads. When it fails, as the script does, no model is asked."""
        folder = room.workspace / self.skills_folder / "probe"
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\ndescription: Probes.\n---\n!`sh {script.name}`\n")
        arguments = ["--print", "--setting-sources=project", "--permission-mode=bypassPermissions"]
        arguments += ["--settings", json.dumps(self._settings(room))]
        return Probe(arguments, self.provider.nowhere, "/probe")

    def can_force(self, skill: Sought) -> bool:
        return skill.user_invocable

    def included(self, path: str, text: str) -> str:
        return f"@{path}\n"

    def configure(self, room: Room, system: str | None) -> dict[str, str]:
        before_commands = room.home / ".before-commands"
        before_commands.write_text(f"unset {' '.join(self.provider.secret_names)}\n")
        if room.level == "program":
            # Its sandbox puts devices in the place of missing settings, which git can neither read nor add.
            (room.workspace / ".git/config").touch()
            (room.workspace / ".git/info").mkdir()
            (room.workspace / ".git/info/exclude").write_text("".join(f"/{name}\n" for name in _GUARDED))
        # As root, the program asks for this word before it stops asking about tools.
        confined = {"IS_SANDBOX": "1"} if room.is_confined else {}
        return {
            **self.provider.variables,
            "CLAUDE_ENV_FILE": str(before_commands),
            "CLAUDE_CODE_TMPDIR": str(room.temp),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Past its own limit, it lists skills without their descriptions.
            "SLASH_COMMAND_TOOL_CHAR_BUDGET": "1000000",
            **confined,
        }

    def arguments(self, room: Room, system: str | None, session: str | None) -> list[str]:
        arguments = ["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
        mode = "bypassPermissions" if room.is_confined and system is None else "dontAsk"
        arguments += ["--strict-mcp-config", "--setting-sources=project", f"--permission-mode={mode}"]
        if system is None:
            allowed = ",".join([_ALLOWED, *(f"mcp__{name}" for name in room.servers)])
            arguments += [*self._offer(room), "--allowedTools", allowed]
            # Without this, it takes nobody to be there, and does not offer its tool for questions.
            arguments += ["--permission-prompt-tool=stdio"] if room.has_user else []
            arguments.append(
                "--forward-subagent-text"
            )  # Or it hides the calls of a skill that a sub-agent forks.
            arguments += [f"--plugin-dir={room.plugin}"] if room.plugin else []
            arguments += [f"--mcp-config={room.home / SERVERS_FILE}"] if room.servers else []
            arguments += ["--settings", json.dumps(self._settings(room))]
        else:
            arguments += ["--tools", "", "--safe-mode", "--system-prompt", system]
        options = {"model": self.keys.model, "max-turns": self.keys.max_turns, "resume": session}
        return [
            *arguments,
            *(f"--{name}={value}" for name, value in options.items() if value),
            *self.keys.args,
        ]

    def _settings(self, room: Room) -> dict[str, object]:
        # The program reads these in every parent folder, even beyond the repository's root.
        outside = [str(parent / name) for parent in room.workspace.parents for name in _MEMORIES]
        settings: dict[str, object] = {"claudeMdExcludes": outside}
        hooks: dict[str, list[Event]] = {}
        if room.is_confined:  # In every mode, it still asks about a command such as `cd build; rm -r *`.
            hooks["PermissionRequest"] = _hook("*", f"echo '{json.dumps(_APPROVAL)}'")
        if room.level == "program":
            file_tools = "|".join([*claude_hook.READING, *claude_hook.WRITING])
            hooks["PreToolUse"] = _hook(file_tools, claude_hook.command(room.limits))
            settings["sandbox"] = _own_sandbox(room.limits, self.provider.secret_names)
        if room.has_user:
            reply = shlex.quote(str(room.home / _REPLY_FILE))
            waiting = f"until [ -f {reply} ]; do sleep 0.1; done; cat {reply}; rm {reply}"
            hooks["PreToolUse"] = [*hooks.get("PreToolUse", ()), *_hook(_ASK, waiting)]
        return settings | {"hooks": hooks}

    def answer_question(self, room: Room, question: Event, reply: str) -> None:
        answers = {each["question"]: reply for each in question["questions"]}
        decision = {"permissionDecision": "allow", "updatedInput": question | {"answers": answers}}
        with NamedTemporaryFile("w", dir=room.home, delete=False) as draft:
            json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}, draft)
        Path(draft.name).replace(room.home / _REPLY_FILE)

    def _offer(self, room: Room) -> list[str]:
        """Offers only what is allowed: by default, by the runner's `args`, or by a skill's `allowed-tools`."""
        if self.given("--tools") or re.search("bypassPermissions|skip-permissions", " ".join(self.keys.args)):
            return []
        rules = self.given("--allowedTools", "--allowed-tools")
        rules += (field(text, "allowed-tools") for text in self.installed(room).values())
        rules += [_ASK] if room.has_user else []
        names = _TOOL_NAME.findall(_RULE.sub("", " ".join([_ALLOWED, _NEEDING_NO_APPROVAL, *rules])))
        return ["--tools", ",".join(dict.fromkeys(names))]

    def message(self, text: str, room: Room, forced: Sought | None) -> str:
        """The program looks for `/command` and `@file` only in a message's last block."""
        texts = [f"/{forced.command} {_MENTION.sub(INERT, text)}"] if forced else [text, ""]
        blocks = [{"type": "text", "text": each} for each in texts]
        return json.dumps({"type": "user", "message": {"role": "user", "content": blocks}}) + "\n"
