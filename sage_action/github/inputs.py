"""Reads the action's `with:` values."""

from collections.abc import Mapping

from sage_action.errors import ConfigError

_PREFIX = "INPUT_"
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}


def read_inputs(env: Mapping[str, str]) -> dict[str, str]:
    """Return the inputs that are set, by the names that action.yml gives them.

    The runner keeps hyphens in these variables and some shells drop such names, so `_` counts as `-`.
    """
    return {
        name.removeprefix(_PREFIX).lower().replace("_", "-"): value.strip()
        for name, value in env.items()
        if name.startswith(_PREFIX) and value.strip()
    }


def boolean(name: str, text: str) -> bool:
    if text not in _BOOLEANS:
        raise ConfigError(f"The input `{name}` is {text!r}.", "Set it to true or false.")
    return _BOOLEANS[text]
