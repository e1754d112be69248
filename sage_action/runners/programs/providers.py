"""Tells each program where its model is, and how to sign in there."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from sage_action.config.cases import RunnerKeys
from sage_action.runners.programs.releases import RELEASES


class Provider(ABC):
    url_env: ClassVar[str | None] = None
    """The variable from which the program itself takes the API's address."""

    def __init__(self, keys: RunnerKeys, env: Mapping[str, str]) -> None:
        self.keys, self.env = keys, env
        self.url = keys.url or env.get(self.url_env or "") or None

    @property
    def key_env(self) -> str:
        return self.keys.key_env or RELEASES[self.keys.name].key_env

    @property
    def key(self) -> str:
        return self.env.get(self.key_env, "").strip()

    @property
    @abstractmethod
    def variables(self) -> dict[str, str]:
        """What the program is started with."""

    @property
    @abstractmethod
    def secret_names(self) -> list[str]:
        """The variables that the program's commands must not see."""

    @property
    def settings(self) -> dict[str, str]:
        """What the program takes only from its file of settings."""
        return {}

    @property
    def nowhere(self) -> dict[str, str]:
        """Variables which, laid over the others, let the program reach no model."""
        return {}


class ClaudeProvider(Provider):
    url_env = "ANTHROPIC_BASE_URL"
    _API_KEY, _TOKEN = "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"

    @property
    def key_env(self) -> str:
        has_only_token = self.env.get(self._TOKEN, "").strip() and not self.env.get(self._API_KEY, "").strip()
        return self.keys.key_env or (self._TOKEN if has_only_token else self._API_KEY)

    @property
    def variables(self) -> dict[str, str]:
        is_token = self.key_env == self._TOKEN or self.key.startswith("sk-ant-oat")
        variables = {self._TOKEN if is_token else self._API_KEY: self.key, "CLAUDE_CODE_MAX_RETRIES": "5"}
        return variables | ({"ANTHROPIC_BASE_URL": self.url} if self.url else {})

    @property
    def secret_names(self) -> list[str]:
        return [self._API_KEY, self._TOKEN]

    @property
    def nowhere(self) -> dict[str, str]:
        no_key = {self._API_KEY: "no-key", self._TOKEN: ""}
        return no_key | {"ANTHROPIC_BASE_URL": "http://127.0.0.1:0", "CLAUDE_CODE_MAX_RETRIES": "0"}


class CodexProvider(Provider):
    _KEY = "CODEX_API_KEY"

    @property
    def variables(self) -> dict[str, str]:
        return {self._KEY: self.key}

    @property
    def secret_names(self) -> list[str]:
        return [self._KEY]

    @property
    def settings(self) -> dict[str, str]:
        if not self.url:
            return {}
        own = {"name": "own", "base_url": self.url, "env_key": self._KEY, "wire_api": "responses"}
        return {"model_provider": "own"} | {f"model_providers.own.{name}": own[name] for name in own}


class CopilotProvider(Provider):
    url_env = "COPILOT_PROVIDER_BASE_URL"
    _TOKEN, _KEY = "COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"

    @property
    def key_env(self) -> str:
        """A GitHub token is never sent to another provider by default."""
        return self.keys.key_env or (self._KEY if self.url else self._TOKEN)

    @property
    def variables(self) -> dict[str, str]:
        if self.url:
            return {self._KEY: self.key, "COPILOT_PROVIDER_BASE_URL": self.url, "COPILOT_OFFLINE": "true"}
        return {self._TOKEN: self.key}

    @property
    def secret_names(self) -> list[str]:
        return [self._TOKEN, self._KEY]
