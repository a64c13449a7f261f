"""Today's libraries and tools against a release's programs, files and processes.

tests/compat/run sets BUILD to today's build, and RELEASE to where it has installed the release.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from typing import Any

BUILD, RELEASE = Path(os.environ["BUILD"]), Path(os.environ["RELEASE"])
GDB_SCRIPT = Path(__file__).resolve().parents[2] / "tools/gdb/grunning-gdb.py"
TIMEOUT = 120

NEW_COMMAND, OLD_COMMAND = BUILD / "grunning", RELEASE / "bin/grunning"
NEW_LIBRARIES = "LD_LIBRARY_PATH=" + ":".join(
    str(BUILD / folder / ".libs") for folder in ("libgrunning", "runtime", "probes")
)
OLD_LIBRARIES = f"LD_LIBRARY_PATH={RELEASE}/lib"
SUBJECT = RELEASE / "bin/subject"
JOBS = "heavy", "light"

Word = str | int | Path


def attempt(*command: Word) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        list(map(str, command)), input="", capture_output=True, text=True, timeout=TIMEOUT
    )


def run(*command: Word) -> str:
    result = attempt(*command)
    assert result.returncode == 0, f"{command}: {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


def ask(*command: Word) -> Any:
    return json.loads(run(*command, "--json"))


def find(rows: list[Any], key: str, value: str) -> Any:
    found = [row for row in rows if row.get(key) == value]
    assert found, f"no {key} is {value!r} in {rows}"
    return found[0]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name, "output")

    def need_sampler(self, sampler: str) -> None:
        result = attempt(OLD_COMMAND, "record", "--sampler", sampler, "-o", self.file, "--", "true")
        if result.returncode:
            self.skipTest(result.stderr.strip())
        self.file.unlink()

    def assert_keeps(self, new: Any, old: Any, values: bool = True, where: str = "") -> None:
        """Output may gain keys, and loses none."""
        if isinstance(old, dict):
            for key in old:
                self.assertIn(key, new, where)
                self.assert_keeps(new[key], old[key], values, f"{where}.{key}")
        elif isinstance(old, list):
            self.assertEqual(len(new), len(old), where)
            for index, pair in enumerate(zip(new, old)):
                self.assert_keeps(pair[0], pair[1], values, f"{where}[{index}]")
        elif values:
            self.assertEqual(new, old, where)

    def run_subject(self, libraries: Path, *command: Word) -> Any:
        """Returns the subject's own figures, having checked whose libgrunning it ran on."""
        figures = json.loads(run(*command, SUBJECT))
        self.assertEqual(Path(figures["library"]).parent, libraries)
        return figures

    def check_profile(self, figures: Any) -> None:
        profile = ask(NEW_COMMAND, "report", self.file)
        for job in JOBS:
            account = find(profile["accounts"], "path", f"tenant/{job}")
            self.assertAlmostEqual(account["exact"]["cpu_ns"] / figures[job], 1, delta=0.05)
            self.assertGreater(account["samples"], 0)
            self.assertGreater(find(profile["threads"], "name", job)["samples"], 0)
        self.assertAlmostEqual(
            find(profile["accounts"], "path", "tenant")["total"] / sum(map(figures.get, JOBS)),
            1,
            delta=0.5,
        )
        find(profile["functions"], "name", "work_then_wait")

    def check_trace(self, figures: Any) -> None:
        summary = ask(NEW_COMMAND, "trace", "summary", self.file)
        self.assertEqual((summary["dropped"], summary["warnings"]), (0, []))
        self.assertEqual(find(summary["states"], "state", "wait:channel")["count"], len(JOBS))
        for job in JOBS:
            running = find(summary["threads"], "name", job)["running"]
            self.assertTrue(0.95 * figures[job] / 1e9 <= running <= summary["span"], summary)


class OldProgramsOnNewLibraries(Case):
    LIBRARIES = BUILD / "libgrunning/.libs"

    def test_the_runtime_tests_pass(self) -> None:
        self.assertIn(" 0 failed", run("env", NEW_LIBRARIES, RELEASE / "bin/runtime-tests"))

    def test_the_examples_bill_their_work(self) -> None:
        hello = run("env", NEW_LIBRARIES, RELEASE / "bin/hello")
        self.assertRegex(hello, r"^tenant-a used [2-9]\d ms")
        ucontext = run("env", NEW_LIBRARIES, RELEASE / "bin/ucontext")
        heavy, light = map(float, re.findall(r"used (\S+) ms", ucontext))
        self.assertTrue(heavy > light > 0, ucontext)

    def test_the_variable_asks_for_a_profile(self) -> None:
        variable = f"GRUNNING_PROFILE={self.file}"
        figures = self.run_subject(self.LIBRARIES, "env", NEW_LIBRARIES, variable)
        (self.file,) = self.file.rglob("*.pb.gz")
        self.check_profile(figures)

    def test_the_variable_asks_for_a_trace(self) -> None:
        variable = f"GRUNNING_TRACE={self.file}"
        self.check_trace(self.run_subject(self.LIBRARIES, "env", NEW_LIBRARIES, variable))


class OldFilesInNewCommand(Case):
    def assert_same_answer(self, *question: Word) -> None:
        self.assert_keeps(ask(NEW_COMMAND, *question), ask(OLD_COMMAND, *question))

    def test_a_profile_gives_the_same_figures(self) -> None:
        record: list[Word] = [OLD_COMMAND, "record", "-o", self.file, "--"]
        self.check_profile(self.run_subject(RELEASE / "lib", *record, "env", OLD_LIBRARIES))
        self.assert_same_answer("report", self.file)
        self.assert_same_answer("report", self.file, "--account", "tenant/light")

    def test_a_trace_gives_the_same_figures(self) -> None:
        variable = f"GRUNNING_TRACE={self.file}"
        self.check_trace(self.run_subject(RELEASE / "lib", "env", OLD_LIBRARIES, variable))
        self.assert_same_answer("trace", "summary", self.file)
        self.assert_same_answer("trace", "duration", "--state", "running", self.file)
        self.assert_same_answer("trace", "utilization", self.file)


class NewToolsOnOldProcesses(Case):
    def start(self, program: Path = SUBJECT) -> Any:
        """Returns the figures of a subject whose two jobs are waiting."""
        self.subject = self.enterContext(
            subprocess.Popen(
                ["env", OLD_LIBRARIES, program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        )
        self.addCleanup(self.subject.kill)
        watchdog = threading.Timer(TIMEOUT, self.subject.kill)
        self.addCleanup(watchdog.cancel)
        watchdog.start()
        assert self.subject.stdout
        return json.loads(self.subject.stdout.readline())

    def start_spinner(self) -> None:
        assert self.subject.stdin
        os.write(self.subject.stdin.fileno(), b"s")
        while not any(
            thread["name"] == "spinner" and thread["cpu_ns"] > 10e6
            for thread in self.top(OLD_COMMAND)["threads"]
        ):
            continue

    def top(self, command: Path = NEW_COMMAND) -> Any:
        return ask(command, "top", "-p", self.subject.pid, "--once", "-i", "200ms")

    def check_top(self, figures: Any) -> None:
        top = self.top()
        for job in JOBS:
            thread = find(top["threads"], "name", job)
            account = find(top["accounts"], "path", f"tenant/{job}")
            self.assertEqual(thread["state"], "wait:channel")
            self.assertEqual(thread["account"], account["path"])
            self.assertEqual((thread["cpu_ns"], account["cpu_ns"]), (figures[job], figures[job]))
        self.assert_keeps(top, self.top(OLD_COMMAND), values=False)

    def test_top_reads_the_ledger_exactly(self) -> None:
        self.check_top(self.start())

    def test_top_finds_the_ledger_of_a_stripped_static_program(self) -> None:
        self.check_top(self.start(RELEASE / "bin/subject-stripped"))

    def test_top_counts_the_slice_in_flight(self) -> None:
        self.start()
        self.start_spinner()
        top = self.top()
        thread = find(top["threads"], "name", "spinner")
        for row in thread, find(top["accounts"], "path", "tenant/spinner"):
            self.assertTrue(0 < row["cpu_ns"] <= thread["lifetime_ns"], top)
            self.assertGreater(row["interval"]["running_ns"], 100e6)

    def test_dump_shows_waiting_and_running_stacks(self) -> None:
        self.start()
        self.start_spinner()
        threads = ask(NEW_COMMAND, "dump", "-p", self.subject.pid)["threads"]
        for job in *JOBS, "spinner":
            thread = find(threads, "name", job)
            self.assertEqual(thread["account"], f"tenant/{job}")
            find(thread["stack"], "function", "work_then_wait")

    def test_record_attaches(self) -> None:
        self.need_sampler("bpf")  # The others have to be preloaded.
        self.start()
        self.start_spinner()
        run(NEW_COMMAND, "record", "-o", self.file, "-p", self.subject.pid, "-d", "1s", "-F", 499)
        profile = ask(NEW_COMMAND, "report", self.file)
        spinner = find(profile["accounts"], "path", "tenant/spinner")
        self.assertGreater(spinner["total"], profile["total"] / 2)
        self.assertGreater(spinner["exact"]["cpu_ns"], 0)
        find(profile["threads"], "name", "spinner")

    def test_record_launches(self) -> None:
        for sampler in "bpf", "perf", "signal":
            with self.subTest(sampler):
                self.need_sampler(sampler)
                figures = self.run_subject(
                    RELEASE / "lib",
                    *(NEW_COMMAND, "record", "--sampler", sampler, "-o", self.file),
                    *("--", "env", OLD_LIBRARIES),
                )
                self.check_profile(figures)

    @unittest.skipUnless(shutil.which("gdb"), "there is no gdb")
    def test_gdb_lists_threads_and_stacks(self) -> None:
        figures = self.start()
        text = run("env", "-u", "DEBUGINFOD_URLS", "gdb", "-nx", "-batch", "-x", GDB_SCRIPT,
                   "-p", self.subject.pid, "-ex", "grunning threads",
                   "-ex", "grunning backtrace light")
        for job in JOBS:
            self.assertRegex(text, f"{job} +tenant/{job} +wait:channel +{figures[job] / 1e6:.3f} ")
        self.assertRegex(text, r"(?s)light in tenant/light, wait:channel:.* work_then_wait ")


if __name__ == "__main__":
    unittest.main()
