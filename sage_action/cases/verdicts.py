"""Tells a verdict from the report of a judge or a grader that could not reach one."""

from collections.abc import Mapping

from sage_action.readers import values
from sage_action.readers.outage import service_failed
from sage_action.runners.calls import CallFailed


def require_no_error(who: str, result: Mapping[str, object]) -> None:
    """Raises CallFailed if a result holds an error beside its verdict."""
    error = result.get("error")
    if error and not values.is_blank(error):
        raise CallFailed(f"The {who} reported an error: {values.show(error)}")
    if values.word(result.get("status")) in ("error", "skip"):
        raise CallFailed(f"The {who} reported the status {values.show(result['status'])}.")


def require_no_outage(who: str, reason: str) -> None:
    """Raises CallFailed if the reason for a fail is a service's error message."""
    if service_failed(reason):
        raise CallFailed(f"The {who} gave an error as its reason: {values.show(reason)}")
