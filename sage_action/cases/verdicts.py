"""Tells a verdict from the report of a judge or a grader that could not reach one."""

from collections.abc import Mapping

from sage_action.readers import values
from sage_action.readers.outage import is_outage
from sage_action.runners.calls import CallFailed


def require_no_error(who: str, result: Mapping[str, object]) -> None:
    """Raises CallFailed if a result holds an error beside its verdict."""
    error = result.get("error")
    if error and not values.is_blank(error):
        raise CallFailed(f"The {who} reported an error: {values.show(error)}")
    if values.word(result.get("status")) in ("error", "skip"):
        raise CallFailed(f"The {who} reported the status {values.show(result['status'])}.")


def require_no_outage(who: str, reason: str, *topics: str) -> None:
    """Raises CallFailed if the reason for a fail reads as an outage.

    `topics` are what was checked. Where one is itself about timeouts or rate limits, a true reason will be too.
    """
    if is_outage(reason) and not any(map(is_outage, topics)):
        raise CallFailed(f"The {who}'s reason reads as an outage: {values.show(reason)}")
