"""The workflow job around `action` and `publish`."""

import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from sage_action.action.publish import Publisher
from sage_action.github.client import Client
from sage_action.github.event import read_event
from sage_action.github.inputs import boolean
from sage_action.github.runner import Runner
from sage_action.repo.repository import Repository, basic_credential, open_repository

_SWITCHES = {"comment": "true", "status": "false", "warm": "false", "plan": "false"}


class WorkflowJob:
    def __init__(self, inputs: Mapping[str, str]) -> None:
        self.inputs = inputs
        self.event = read_event(os.environ)
        self._token = inputs.get("github-token", "")
        self.secrets = [self._token, basic_credential(self._token)] if self._token else []
        self.client = Client(self.event.api_url, self._token)
        runner = Runner(os.environ, sys.stdout)
        if self._token and os.environ.get("GITHUB_ACTIONS"):
            runner.mask(basic_credential(self._token))
        self.publisher = Publisher(runner, self.client, self.event.repository, inputs.get("comment-key", ""))

    def check_switches(self) -> None:
        for name, default in _SWITCHES.items():
            boolean(name, self.inputs.get(name, default))

    def wants(self, switch: str) -> bool:
        """A mistyped value counts as on, so that its error gets published."""
        return self.inputs.get(switch, _SWITCHES[switch]).lower() != "false"

    def repository(self) -> AbstractContextManager[Repository]:
        return open_repository(Path.cwd(), os.environ, self.event.server_url, self._token)
