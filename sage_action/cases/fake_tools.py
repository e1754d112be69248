"""Reads `mocks/SERVER/TOOL.md` beside a file of cases, as `claude plugin eval` lays them out."""

import json
import posixpath
import re
from typing import Any

import msgspec

from sage_action.cases.fields import Fields, plain
from sage_action.readers import values
from sage_action.repo.front_matter import front_matter, split
from sage_action.repo.snapshot import Snapshot, join
from sage_action.runners.world.parts import FakeTool

FOLDER = "mocks"
_NAME = re.compile(r"[A-Za-z0-9][\w-]*", re.ASCII)


class _Described(msgspec.Struct, rename="camel"):
    name: str
    description: str = ""
    input_schema: dict[str, Any] | None = None


class _SavedList(msgspec.Struct):
    """`_tools.json`: what the real server answers to `tools/list`."""

    tools: list[_Described]


def fake_tools(snapshot: Snapshot, folder: str) -> tuple[FakeTool, ...]:
    """Raises a ValueError that names the file and its fault."""
    tools = []
    for path in snapshot.under(root := join(folder, FOLDER)):
        server, _, name = posixpath.relpath(path, root).partition("/")
        if name.lower().endswith(".md") and "/" not in name and name.upper() != "README.MD":
            try:
                tools.append(_tool(snapshot, path, server, posixpath.splitext(name)[0]))
            except (ValueError, msgspec.DecodeError) as error:
                raise ValueError(f"The fake tool '{path}' cannot be used: {error}. Correct it.") from None
    return tuple(tools)


def _tool(snapshot: Snapshot, path: str, server: str, name: str) -> FakeTool:
    if not (_NAME.fullmatch(server) and _NAME.fullmatch(name)):
        raise ValueError(
            "a server's and a tool's names take letters, digits, '_' and '-', and start with no sign"
        )
    text = re.sub(r"\r\n?", "\n", snapshot.text(path).removeprefix("\ufeff"))
    keys, body = split(text)
    fields = Fields(front_matter(text) if keys.strip() else {})
    is_error = values.truth(plain(fields.take("error"))) if "error" in fields else False
    if is_error is None:
        raise ValueError("'error' is neither true nor false")
    if fields.take("type") not in (None, "fixed"):
        raise ValueError("only the 'type' 'fixed' is supported")
    tool = FakeTool(server, name, body.strip(), is_error, fields.take_text("description") or "")
    if unused := fields.unused():
        raise ValueError(f"its front matter has '{unused[0]}', which is not supported")
    saved = snapshot.text(join(posixpath.dirname(path), "_tools.json")).removeprefix("\ufeff")
    for real in msgspec.json.decode(saved, type=_SavedList).tools if saved else ():
        if real.name == name:
            schema = json.dumps(real.input_schema) if real.input_schema else tool.schema
            return msgspec.structs.replace(tool, description=real.description, schema=schema)
    return tool
