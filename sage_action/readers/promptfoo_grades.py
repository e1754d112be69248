"""Whether a promptfoo grade rests on an answer. promptfoo records a broken grader as a failed assertion."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from sage_action.readers import outage

_JUDGED = re.compile(
    r"(?:not-)?(?:.*-rubric|model-graded-.*|context-.*|.*-relevance|similar(?::.*)?|factuality|g-eval"
    r"|classifier|moderation|pi|select-best|trajectory:goal-success)"
)
_BROKEN = re.compile(
    r"No (?:output|embedding)$|Embedding not found|Unknown error fetching|Error parsing output"
    r"|Could not (?:extract|parse|perform remote) |(?:[\w-]+ ){1,2}produced (?:a )?malformed response"
    r"|Invalid (?:regex pattern|select-best verdict|similarity score)|Search rubric evaluation failed"
    r"|(?:Webhook|Moderation API) error"
)
_RAISED = re.compile(r"Custom function threw error|(?:Python|Ruby) code execution failed")
_RAISED_ASSERTION = re.compile(r"\bAssertionError\b|\bERR_ASSERTION\b")


class Grading(Struct, rename="camel"):
    passed: Any = msgspec.field(default=None, name="pass")
    reason: Any = None
    assertion: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    component_results: "list[Grading | None] | None" = None

    def checks(self) -> Iterator["Grading"]:
        """Yields the result of each single assertion."""
        parts = [part for part in self.component_results or () if part]
        if not parts or self.is_tagged:
            yield self
        else:
            for part in parts:
                yield from part.checks()

    @property
    def is_tagged(self) -> bool:
        return bool((self.metadata or {}).get("graderError"))

    @property
    def broke(self) -> bool:
        """Older releases have no tag, and turn a broken judge into a pass where the assertion is negated."""
        is_negated = str((self.assertion or {}).get("type")).startswith("not-")
        return self.is_tagged or ((is_negated or not self.passed) and is_error(self.reason))


def is_judged(kind: str) -> bool:
    """Says whether an assertion of this type calls a model."""
    return bool(_JUDGED.fullmatch(kind))


def is_error(reason: object) -> bool:
    """Says whether an assertion's reason reports that its grader broke."""
    if not isinstance(reason, str):
        return False
    if _RAISED.match(reason):
        return not _RAISED_ASSERTION.search(reason)
    return bool(_BROKEN.match(outage.first_line(reason))) or outage.grader_broke(reason)
