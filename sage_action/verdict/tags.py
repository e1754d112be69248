"""Sums up passes and scores by tag, since a rising total can hide one category's collapse."""

from collections import defaultdict
from statistics import fmean

from sage_action.report import Item, Shift, Tag


def by_tag(items: list[Item]) -> list[Tag]:
    groups: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.tags and item.outcome != "unknown":
            for name in item.tags:
                groups[name].append(item)
    is_scored = bool(groups) and any(item.base.has_own_score or item.head.has_own_score for item in items)
    tags = [_tag(name, group, is_scored) for name, group in groups.items()]
    return sorted(tags, key=lambda tag: (not tag.collapsed, _gain(tag), tag.name))


def _tag(name: str, group: list[Item], is_scored: bool) -> Tag:
    base = sum(item.base.state == "pass" for item in group)
    head = sum(item.head.state == "pass" for item in group)
    tag = Tag(name, len(group), base, head, collapsed=False)
    tag.collapsed = tag.has_lost_half
    means = ((item.base.mean, item.head.mean) for item in group if is_scored)
    if pairs := [(old, new) for old, new in means if old is not None and new is not None]:
        tag.scores = Shift(fmean(old for old, _ in pairs), fmean(new for _, new in pairs))
        fallen = sum(new < old for old, new in pairs)
        tag.collapsed |= fallen >= 2 and tag.scores.after <= 0.75 * tag.scores.before
    return tag


def _gain(tag: Tag) -> float:
    return tag.items * (tag.scores.after - tag.scores.before) if tag.scores else tag.head - tag.base
