"""Searches with users' regular expressions, for a bounded time.

Python cannot interrupt a search in a thread, and while one runs no signal is handled. So a helper process searches,
with the same `re`, and the system ends it when a search has used up its processor time.
"""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress

from sage_action.readers import values
from sage_action.runners.calls import CallFailed

SECONDS = 1.0

_PROGRAM = """
import json, re, signal, sys
for line in sys.stdin:
    pattern, text, seconds = json.loads(line)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    found = re.search(pattern, text)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(int(bool(found)), flush=True)
"""


class _Searcher:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._given_up: set[tuple[str, str]] = set()

    def matches(self, pattern: str, text: str) -> bool:
        """Says whether the pattern is found in the text, or raises CallFailed. Threads take turns."""
        with self._lock:
            if (pattern, text) not in self._given_up:
                if answer := self._ask(json.dumps([pattern, text, SECONDS])):
                    return answer == b"1\n"
                self._given_up.add((pattern, text))
        raise CallFailed(
            f"The regular expression {values.show(pattern)} did not finish within {SECONDS:g} s. "
            "Simplify it: a repeat inside a repeat, such as (a+)+, is the usual cause."
        )

    def _ask(self, request: str) -> bytes:
        answer = b""
        try:
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(f"{request}\n".encode())
            self._process.stdin.flush()
            answer = self._process.stdout.readline()
        except OSError as error:
            raise CallFailed(f"The regular expression could not be run: {error.strerror}.") from None
        finally:
            if not answer:  # Also after an interruption, or the next search would get this one's answer.
                self.close()
        return answer

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_searcher = _Searcher()
atexit.register(_searcher.close)
matches = _searcher.matches
