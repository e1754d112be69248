"""Calls the command line in this process, as if it were a process of its own."""

import gc
import os
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def call(args, cwd, env):
    """The exit code, standard output and standard error. Only the main thread may call this."""
    with _text_file() as stdout, _text_file() as stderr, Path(os.devnull).open() as stdin:
        with ExitStack() as stack:
            stack.enter_context(chdir(cwd))
            stack.enter_context(patch.dict(os.environ, env, clear=True))
            stack.enter_context(patch.object(tempfile, "tempdir", None))  # So that TMPDIR is read again.
            # pytest's hooks would keep a thread's crash out of standard error.
            stack.enter_context(patch.object(threading, "excepthook", threading.__excepthook__))
            stack.enter_context(patch.object(sys, "unraisablehook", sys.__unraisablehook__))
            stack.enter_context(_redirected("stdin", 0, stdin, "r"))
            stack.enter_context(_redirected("stdout", 1, stdout, "w"))
            stack.enter_context(_redirected("stderr", 2, stderr, "w", errors="backslashreplace", buffering=1))
            stack.callback(gc.enable if gc.isenabled() else gc.disable)
            for number in SIGNALS:
                stack.callback(signal.signal, number, signal.getsignal(number))
            code = _main(args)
        if code == 128 + signal.SIGINT:  # Ctrl-C was meant for the tests.
            raise KeyboardInterrupt
        stdout.seek(0)
        stderr.seek(0)
        return code, stdout.read(), stderr.read()


def _main(args):
    from sage_action.cli import main

    try:
        main(args, prog_name="sage-action")
    except SystemExit as end:
        return int(end.code or 0)
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def _text_file():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


@contextmanager
def _redirected(name, descriptor, file, mode, **options):
    """Both the descriptor, which children inherit, and the stream in `sys`."""
    saved = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    try:
        with (
            open(descriptor, mode, encoding="utf-8", closefd=False, **options) as stream,
            patch.object(sys, name, stream),
        ):
            yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)
