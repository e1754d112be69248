"""`docker_limits.py PROFILE COMMAND...` runs a command under a seccomp profile, with Docker's default capabilities.

It needs root and libseccomp, and nothing of this project, so it also runs inside the image. It imitates no AppArmor.
"""

import ctypes
import json
import os
import sys
from errno import EPERM
from pathlib import Path

CAPABILITIES = (
    *("audit_write", "chown", "dac_override", "fowner", "fsetid", "kill", "mknod", "net_bind_service"),
    *("net_raw", "setfcap", "setgid", "setpcap", "setuid", "sys_chroot"),
)
_ALLOW, _FAIL, _NO_NEW_PRIVILEGES = 0x7FFF0000, 0x50000, 3
_OPERATORS = (None, "NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ")


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def _applies(rule):
    facts = {f"CAP_{name.upper()}" for name in CAPABILITIES}
    facts.add({"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine])
    needs, bars = rule.get("includes", {}), rule.get("excludes", {})
    if facts.intersection([*bars.get("caps", ()), *bars.get("arches", ())]):
        return False
    return facts.issuperset(needs.get("caps", ())) and not facts.isdisjoint(needs.get("arches", facts))


def _action(name, error):
    return ctypes.c_uint32(_ALLOW if name == "SCMP_ACT_ALLOW" else _FAIL | error)


def _comparison(argument):
    operator = _OPERATORS.index(argument["op"].removeprefix("SCMP_CMP_"))
    return _Comparison(argument["index"], operator, argument["value"], argument.get("valueTwo", 0))


def _load(profile):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    default = _action(profile["defaultAction"], profile["defaultErrnoRet"])
    rules = ctypes.c_void_p(library.seccomp_init(default))
    library.seccomp_attr_set(rules, _NO_NEW_PRIVILEGES, 0)
    for rule in filter(_applies, profile["syscalls"]):
        action = _action(rule["action"], rule.get("errnoRet", EPERM))
        tests = list(map(_comparison, rule.get("args") or ()))
        for name in rule["names"]:  # A call that the library does not know gets the default.
            number = library.seccomp_syscall_resolve_name(name.encode())
            library.seccomp_rule_add_array(
                rules, action, number, len(tests), (_Comparison * len(tests))(*tests)
            )
    if library.seccomp_load(rules):
        raise SystemExit("The seccomp profile could not be loaded.")


if __name__ == "__main__":
    _load(json.loads(Path(sys.argv[1]).read_bytes()))
    kept = "".join(f",+{name}" for name in CAPABILITIES)
    os.execvp("setpriv", ["setpriv", f"--bounding-set=-all{kept}", "--inh-caps=-all", *sys.argv[2:]])
