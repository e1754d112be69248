"""Reads what a release stored, and compares it with what today's program gives."""

import json
import shutil
import time

import pytest


def differences(new, old, path=""):
    """Fields may have been added, and floats may differ in their last digits."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(new.get(key, "(missing)"), value, f"{path}.{key}") for key, value in old.items()]
    elif isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        parts = [(new[n], value, f"{path}[{n}]") for n, value in enumerate(old)]
    else:
        expected = pytest.approx(old, abs=1e-12) if isinstance(old, float) else old
        return [] if new == expected else [f"{path} was {old!r}, and is {new!r}"]
    return [difference for part in parts for difference in differences(*part)]


def load(path):
    return json.loads(path.read_bytes())


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def renewed(store, folder):
    """A copy whose entries and files are both dated now, since either expires."""
    for entry in shutil.copytree(store, folder).rglob("*.json"):
        fresh = load(entry) | {"created": time.time()}
        entry.write_bytes(json.dumps(fresh, separators=(",", ":"), ensure_ascii=False).encode())
    return folder
