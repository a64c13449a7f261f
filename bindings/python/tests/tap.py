"""Runs the tests of this folder, and prints a line of TAP for each."""

import sys
import unittest
from pathlib import Path


class Result(unittest.TestResult):
    def addSuccess(self, test: unittest.TestCase) -> None:
        print(f"ok - python: {test.id()}")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        print(f"ok - python: {test.id()} # SKIP {reason}")


if __name__ == "__main__":
    result = Result()
    unittest.defaultTestLoader.discover(str(Path(__file__).parent)).run(result)
    for test, traceback in result.errors + result.failures:
        print(f"not ok - python: {test.id()}\n{traceback}")
    sys.exit(not (result.wasSuccessful() and result.testsRun))
