"""What the tests share."""

import ctypes
import subprocess
import sys
import textwrap
import time
import unittest
from pathlib import Path

import grunning

MILLISECOND = 1_000_000

# Symbols are looked up in the extension's dependencies too.
_library = ctypes.PyDLL(sys.modules["grunning._native"].__file__)
_library.grunning_account_current.restype = ctypes.c_void_p
_library.grunning_account_path.argtypes = [ctypes.c_void_p]
_library.grunning_account_path.restype = ctypes.c_char_p


def charged() -> str:
    """The path of the account that the library itself is charging."""
    path: bytes = _library.grunning_account_path(_library.grunning_account_current())
    return path.decode()


def work(millis: int) -> int:
    start = time.thread_time_ns()
    while (spent := time.thread_time_ns() - start) < millis * MILLISECOND:
        sum(range(200))
    return spent


class Case(unittest.TestCase):
    def tearDown(self) -> None:
        self.assertEqual((charged(), grunning.current()), ("", None))

    def run_program(self, source: str) -> str:
        """In a new interpreter, which must end well. Returns what it printed."""
        result = subprocess.run(
            [sys.executable, "-X", "dev", "-c", textwrap.dedent(source)],
            cwd=Path(__file__).parent,
            capture_output=True,
            text=True,
            timeout=100,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.strip()
