"""`report.json`: everything that any rendering needs. Fields may be added; none changes its meaning."""

from sage_action.report.blame import Culprit, Quote, Salvage, Search, Unexplained
from sage_action.report.comparison import (
    Comparison,
    Counts,
    Evidence,
    Finding,
    Findings,
    Harm,
    Score,
    Shift,
    Size,
    Tag,
    Usage,
)
from sage_action.report.items import Claim, Item, Side, Spent
from sage_action.report.whole import SCHEMA_VERSION, Batch, Edit, Problem, Report, Shard, Waiver

__all__ = [
    "SCHEMA_VERSION",
    "Batch",
    "Claim",
    "Comparison",
    "Counts",
    "Culprit",
    "Edit",
    "Evidence",
    "Finding",
    "Findings",
    "Harm",
    "Item",
    "Problem",
    "Quote",
    "Report",
    "Salvage",
    "Score",
    "Search",
    "Shard",
    "Shift",
    "Side",
    "Size",
    "Spent",
    "Tag",
    "Unexplained",
    "Usage",
    "Waiver",
]
