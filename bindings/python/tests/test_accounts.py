"""Accounts and `with`, on plain threads."""

import contextlib
import contextvars
import copy
import gc
import os
import threading
import time
import urllib.request
import warnings
import weakref
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grunning
from grunning import Account
from support import MILLISECOND, Case, charged, work


def suspended_in(account: Account) -> Generator[None, None, None]:
    with account:
        yield


def echo(account: int) -> int:
    return account


class Accounts(Case):
    def test_work_is_billed_to_the_account_and_its_parent_and_sleep_is_not(self) -> None:
        tenant, other = Account("tenant"), Account("other")
        start = grunning.cpu_time_ns()
        with Account("query", parent=tenant) as query:
            self.assertIs(grunning.current(), query)
            worked = work(20)
            time.sleep(0.1)
        clock = grunning.cpu_time_ns() - start
        work(60)
        for figure in query.cpu_time_ns(), tenant.cpu_time_ns(), clock:
            self.assertTrue(worked / 2 < figure < worked + 50 * MILLISECOND, figure)
        self.assertEqual((query.path, other.cpu_time_ns()), ("tenant/query", 0))

    def test_waiting_for_the_gil_is_not_billed(self) -> None:
        def bill(_: int) -> float:
            with Account("thread") as account:
                worked = work(50)
            return account.cpu_time_ns() / worked

        # By wall time, each would be billed about four times its work.
        with ThreadPoolExecutor(4) as pool:
            for ratio in pool.map(bill, range(4)):
                self.assertAlmostEqual(ratio, 1, delta=0.25)

    def test_bad_arguments_are_refused_with_the_cause(self) -> None:
        deepest = None
        for _ in range(64):
            deepest = Account("a", deepest)
        cases: list[tuple[Any, Any, type[Exception], str]] = [
            ("", None, ValueError, "empty"),
            ("é" * 128, None, ValueError, "255 bytes"),
            ("a\0b", None, ValueError, "null"),
            ("\ud800", None, UnicodeEncodeError, "surrogates"),
            ("a", deepest, ValueError, "64 deep"),
            (b"a", None, TypeError, "str"),
            ("a", "parent", TypeError, "Account or None"),
        ]
        for name, parent, kind, cause in cases:
            self.assertRaisesRegex(kind, cause, Account, name, parent)
        self.assertRaisesRegex(TypeError, "copied or pickled", copy.copy, deepest)
        self.assertEqual(repr(Account("żółć")), "<grunning.Account 'żółć'>")

    def test_blocks_nest_and_end_on_an_exception(self) -> None:
        a, b = Account("a"), Account("b")
        with a:
            with self.assertRaises(KeyError), b, a:
                self.assertEqual(charged(), "a")
                raise KeyError
            with contextlib.ExitStack() as stack:
                stack.enter_context(b)
                self.assertEqual(charged(), "b")
            self.assertEqual(charged(), "a")

    def test_a_block_ends_those_that_generators_left_open_in_it(self) -> None:
        with Account("outer"):
            first, second = suspended_in(Account("a")), suspended_in(Account("b"))
            next(first)
            next(second)
            first.close()
            self.assertEqual(charged(), "outer")
            second.close()
            self.assertEqual(charged(), "outer")

    def test_a_block_cannot_be_ended_from_another_context(self) -> None:
        with Account("a") as account:
            contextvars.copy_context().run(account.__exit__, None, None, None)
            self.assertEqual(charged(), "a")
        account.__exit__(None, None, None)

    def test_a_thread_keeps_its_account_alive_until_it_exits(self) -> None:
        seen = []

        def never_leaves() -> None:
            reference = weakref.ref(contextvars.Context().run(Account("kept").__enter__))
            gc.collect()
            seen.append((reference, charged()))

        thread = threading.Thread(target=never_leaves)
        thread.start()
        thread.join()
        gc.collect()
        self.assertEqual([(reference(), path) for reference, path in seen], [(None, "kept")])

    def test_a_job_is_billed_to_its_submitter_and_the_worker_is_not(self) -> None:
        with ThreadPoolExecutor(1) as pool:
            for name in "a", "b":
                with Account(name):
                    self.assertEqual(pool.submit(charged).result(), name)
                    self.assertIs(pool.submit(grunning.current).result(), grunning.current())
                    self.assertEqual(pool.submit(echo, account=1).result(), 1)
                self.assertEqual(pool.submit(charged).result(), "")

    def test_bind_carries_the_account_anywhere(self) -> None:
        with Account("a"):
            bound = grunning.bind(charged)
        with Account("b"):
            self.assertEqual((bound(), charged()), ("a", "b"))

    def test_the_child_of_a_fork_goes_on_billing(self) -> None:
        with ThreadPoolExecutor(1) as pool, Account("tenant") as tenant:
            pool.submit(work, 1).result()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about forking beside a thread
                child = os.fork()
            if not child:
                with Account("child", tenant) as account:
                    worked = work(10)
                os._exit(not (charged() == "tenant" and account.cpu_time_ns() > worked / 2))
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_metrics_name_the_accounts(self) -> None:
        metrics = grunning.Metrics()
        self.assertRaisesRegex(ValueError, "numeric", metrics.serve, 0, "localhost")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with Account("scraped"):
            with direct.open(f"http://127.0.0.1:{metrics.serve(0)}/metrics") as reply:
                self.assertIn(b'"scraped"', reply.read())
            self.assertIn('"scraped"', metrics.text())
        self.assertRaises(OSError, metrics.serve, 0)


class Programs(Case):
    def test_a_program_may_exit_with_threads_inside_accounts(self) -> None:
        self.run_program(
            """
            import threading, grunning
            def spin():
                while True:
                    with grunning.Account("spinning"):
                        started.set()
            started = threading.Event()
            for _ in range(3):
                threading.Thread(target=spin, daemon=True).start()
            started.wait()
            grunning.Account("main").__enter__()
            """
        )

    def test_the_collector_may_end_a_block_at_any_allocation(self) -> None:
        self.run_program(
            """
            import contextvars, gc, grunning
            def suspended():
                with grunning.Account("abandoned"):
                    yield
            others = [contextvars.ContextVar(str(n)) for n in range(20)]
            for threshold in range(1, 30):
                with grunning.Account("outer"):
                    gc.collect(0)
                    gc.disable()
                    cycle = [suspended()]
                    cycle.append(cycle)
                    next(cycle[0])
                    del cycle
                    gc.set_threshold(gc.get_count()[0] + threshold)
                    gc.enable()
                    tokens = [other.set(object()) for other in others * 5]
                    # A count that was copied from freed memory, which -X dev overwrites.
                    assert 0 < len(contextvars.copy_context()) < 30
                assert grunning.current() is None
            """
        )

    def test_importing_it_loads_no_host(self) -> None:
        source = """
            import sys, grunning
            print(*{"asyncio", "concurrent.futures", "greenlet", "ssl"} & set(sys.modules))
            import asyncio
            print(type(asyncio.events.__loader__).__name__)
            """
        self.assertEqual(self.run_program(source), "SourceFileLoader")
