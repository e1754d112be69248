"""The user's own command as the agent: the case goes to its standard input, and it prints the answer."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sage_action.repo.trees import Variant
from sage_action.runners.calls import CallFailed, Charge, Prompt, Transcript
from sage_action.runners.site import Site


class AgentRunner:
    def __init__(self, site: Site, variant: Variant) -> None:
        self._site, self._variant = site, variant
        self.recipe = site.recipe(site.settings.running_commands)

    def prepare(self) -> None:
        self._site.shell(self._variant)

    def run(self, prompt: Prompt, charge: Charge) -> Transcript:
        settings, shell = self._site.settings, self._site.shell(self._variant)
        assert settings.agent
        with TemporaryDirectory(dir=shell.tree.parent, ignore_cleanup_errors=True) as folder:
            if prompt.files:
                self._site.machine.repository.check_out(prompt.files, Path(folder))
            listed = "\n".join(f"{folder}/{path}" for path in prompt.files)
            env = {"SAGE_CASE_ID": prompt.id, "SAGE_REPEAT": str(prompt.repeat), "SAGE_CASE_FILES": listed}
            charge()
            done, acted = self._site.answer(self._variant, settings.agent, prompt.text, env)
        if done.code != 0:
            raise CallFailed(f"The agent {done.fate}")
        return Transcript(done.output.replace(f"{folder}/", "").rstrip("\r\n"), acted=acted)
