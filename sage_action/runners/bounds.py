"""Cuts what an agent did down to the size that the store keeps, the judge reads and the report shows."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sage_action.results import Activity
from sage_action.runners.calls import File, ToolCall, Transcript


class Bounds(NamedTuple):
    entries: int
    """The most tool calls, and the most files."""
    tool_characters: int
    file_characters: int


STORED = Bounds(1000, 250_000, 1_000_000)
JUDGED = Bounds(200, 30_000, 60_000)
_LONGEST_NAME = 300
_SHOWN, _LONGEST_LINE = 30, 160


def bounded(transcript: Transcript, bounds: Bounds) -> Transcript:
    """Marks whatever it cuts. Mask secrets first, or half of one could be left."""
    cut = replace(transcript)
    if transcript.tools:
        calls = transcript.tools[: bounds.entries]
        share = _share([len(call.input) for call in calls], bounds.tool_characters)
        cut.tools = tuple(ToolCall(call.name[:_LONGEST_NAME], call.input[:share]) for call in calls)
        cut.more_tools |= cut.tools != transcript.tools
    if transcript.files:
        files = transcript.files[: bounds.entries]
        share = _share([len(file.text or "") for file in files], bounds.file_characters)
        cut.files = tuple(_bounded_file(file, share) for file in files)
        cut.more_files |= len(files) < len(transcript.files)
    cut.abridged |= cut != transcript
    return cut


def _bounded_file(file: File, share: int) -> File:
    if file.data or len(file.text or "") > share:
        return replace(file, text=file.text and file.text[:share], data=b"", cut=True)
    return file


def _share(sizes: list[int], room: int) -> int:
    """Gives the length at which to cut the texts so that they fit. Short ones stay whole."""
    for place, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - place)):
            return share
        room -= size
    return max(sizes)


def activity_of(transcript: Transcript) -> Activity | None:
    """Gives None where there is nothing to show. Mask secrets first."""
    tools, files = transcript.tools, transcript.work
    if transcript.loaded is None and tools is None and not files and not transcript.denied:
        return None
    calls = [f"{call.name} {call.input[: 4 * _LONGEST_LINE]}" for call in tools or ()]
    return Activity(
        transcript.loaded,
        None if tools is None else _lines(calls),
        None if files is None else _lines([file.path for file in files]),
        _lines(list(dict.fromkeys(transcript.denied))),
    )


def _lines(texts: Sequence[str]) -> tuple[str, ...]:
    lines = [" ".join(text.split()) for text in texts[:_SHOWN]]
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…" for line in lines]
    return (*lines, f"… and {len(texts) - _SHOWN:,} more") if len(texts) > _SHOWN else tuple(lines)
