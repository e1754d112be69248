"""How a plain model stands in for an agent's choice of skill: it is shown the descriptions, and names one."""

import re

from sage_action.readers import values
from sage_action.runners.calls import CallFailed
from sage_action.runners.installing import Skills
from sage_action.runners.reasoning import answer_in

_NONE = "none"
_PROMPT = f"""\
You are an agent with the skills below. Decide which one you would load for the user's request, and do not answer it.
Reply with that skill's name alone, or with "{_NONE}" if no description fits the request."""


def menu(skills: Skills) -> str:
    """Gives the system prompt. It lists the skills by name, so nothing shows which is under test."""
    offered = [*skills.others, *([skills.own] if skills.own.files else [])]
    lines = sorted(f"- {skill.name}: {' '.join(skill.description.split())}" for skill in offered)
    return "\n".join([_PROMPT, "", *lines])


def chose_own(reply: str, skills: Skills) -> bool:
    """Raises CallFailed unless the reply names exactly one of the choices."""
    names = {skill.name.casefold() for skill in (skills.own, *skills.others)} | {_NONE}
    said = answer_in(reply).strip().casefold()
    spoken = [name for name in names if name in said] or [_NONE]
    choices = "|".join(map(re.escape, sorted(spoken, key=len, reverse=True)))
    for text in (said.partition("\n")[0], said):
        if len(named := set(re.findall(rf"(?<![\w-])(?:{choices})(?![\w-])", text))) == 1:
            return named == {skills.own.name.casefold()}
    raise CallFailed(f"Asked to choose a skill, the model named neither one nor 'none': {values.show(reply)}")
