"""The same promises on asyncio's own loop and on uvloop."""

import asyncio
import contextvars
import gc
import importlib
import importlib.util
import socket
import sys
import unittest
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from grunning import Account, current
from support import Case, charged

Test = Callable[[Any], Coroutine[Any, Any, None]]


def on_loop(test: Test) -> Callable[[Any], None]:
    def run(self: Any) -> None:
        self.loop.run_until_complete(asyncio.wait_for(test(self), 100))

    return run


async def charged_later() -> str:
    await asyncio.sleep(0)
    return charged()


class DefaultLoop(Case):
    module = "asyncio"

    def setUp(self) -> None:
        self.loop = importlib.import_module(self.module).new_event_loop()
        self.addCleanup(self.loop.close)

    @on_loop
    async def test_tasks_that_take_turns_keep_their_own_accounts(self) -> None:
        async def check(path: str) -> None:
            for delay in 0, 0.001, 0:
                self.assertEqual(charged(), path)
                await asyncio.sleep(delay)

        async def tenant(name: str) -> None:
            with Account(name):
                await check(name)
                with Account("query", current()):
                    await asyncio.gather(check(f"{name}/query"), check(f"{name}/query"))
                await check(name)
            await check("")

        await asyncio.gather(tenant("a"), check(""), tenant("b"))

    def test_the_loop_is_in_the_account_of_whoever_runs_it(self) -> None:
        async def stays_inside() -> None:
            with Account("task"):
                self.loop.stop()
                await asyncio.sleep(100)

        with Account("host"):
            task = self.loop.create_task(stays_inside())
            self.loop.run_forever()
            self.assertEqual(charged(), "host")
        task.cancel()
        self.assertRaises(asyncio.CancelledError, self.loop.run_until_complete, task)

    @on_loop
    async def test_a_child_stays_in_the_account_after_the_block_has_ended(self) -> None:
        with Account("parent"):
            children = [asyncio.create_task(charged_later()), asyncio.Task(charged_later())]
        self.assertEqual(await asyncio.gather(*children), ["parent"] * 2)
        self.assertEqual(charged(), "")

    @on_loop
    async def test_the_account_follows_work_to_threads_and_back(self) -> None:
        def calls_back() -> str:
            return asyncio.run_coroutine_threadsafe(charged_later(), self.loop).result()

        with Account("a"):
            self.assertEqual(await asyncio.to_thread(charged), "a")
            self.assertEqual(await self.loop.run_in_executor(None, charged), "a")
            self.assertEqual(await self.loop.run_in_executor(None, calls_back), "a")
        self.assertEqual(await asyncio.to_thread(charged), "")

    @on_loop
    async def test_callbacks_run_in_the_account_that_scheduled_them(self) -> None:
        seen: dict[str, str] = {}
        near, far = socket.socketpair()
        with near, far:
            with Account("a"):
                future = self.loop.create_future()
                future.add_done_callback(lambda _: note("done"))

                def note(kind: str) -> None:
                    seen[kind] = charged()

                self.loop.call_soon(note, "soon")
                self.loop.call_later(0.002, note, "later")
                self.loop.call_at(self.loop.time(), note, "at")
                self.loop.add_reader(near, note, "reader")
                self.loop.add_writer(far, note, "writer")
                self.loop.call_soon(note, "empty", context=contextvars.Context())
            future.set_result(far.send(b"x"))
            while len(seen) < 7:
                await asyncio.sleep(0.001)
            self.loop.remove_reader(near)
            self.loop.remove_writer(far)
        self.assertEqual((seen.pop("empty"), set(seen.values())), ("", {"a"}))

    @on_loop
    async def test_a_callback_that_fails_is_reported_under_its_own_name(self) -> None:
        def fails() -> None:
            raise KeyError

        reports: list[dict[str, Any]] = []
        self.loop.set_exception_handler(lambda loop, report: reports.append(report))
        with Account("a"):
            self.loop.call_soon(fails)
        self.assertEqual(await charged_later(), "")
        self.assertIsInstance(reports[0]["exception"], KeyError)
        self.assertIn("fails", reports[0]["message"])

    @on_loop
    async def test_a_callback_may_cancel_its_own_handle_and_then_fail(self) -> None:
        def fails() -> None:
            handle.cancel()
            raise KeyError

        reports: list[dict[str, Any]] = []
        self.loop.set_exception_handler(lambda loop, report: reports.append(report))
        handle = self.loop.call_soon(fails)
        await asyncio.sleep(0)
        self.assertIsInstance(reports[0]["exception"], KeyError)

    @on_loop
    async def test_callbacks_get_all_their_arguments(self) -> None:
        calls: list[tuple[str, tuple[int, ...]]] = []
        with Account("a"):
            for count in range(4):
                self.loop.call_soon(lambda *args: calls.append((charged(), args)), *range(count))
        await asyncio.sleep(0)
        self.assertEqual(calls, [("a", tuple(range(count))) for count in range(4)])

    def test_an_interrupt_in_a_callback_stops_the_loop_and_leaves_the_account(self) -> None:
        def interrupted() -> None:
            raise KeyboardInterrupt

        with Account("a"):
            self.loop.call_soon(interrupted)
        self.assertRaises(KeyboardInterrupt, self.loop.run_forever)

    @on_loop
    async def test_collecting_an_abandoned_task_does_not_end_the_collectors_block(self) -> None:
        async def abandoned() -> None:
            with tenant:
                await self.loop.create_future()

        tenant = Account("tenant")
        self.loop.set_exception_handler(lambda loop, report: None)
        task = weakref.ref(asyncio.create_task(abandoned()))
        with tenant:
            await asyncio.sleep(0)
            gc.collect()
            self.assertEqual((task(), charged()), (None, "tenant"))

    @on_loop
    async def test_a_generator_closed_by_another_task_does_not_trap_its_consumer(self) -> None:
        async def rows() -> AsyncGenerator[int, None]:
            with Account("rows"):
                yield 1

        with Account("consumer"):
            generator = rows()
            await generator.asend(None)
            await asyncio.ensure_future(generator.aclose())
        self.assertEqual(await charged_later(), "")

    @on_loop
    async def test_an_endless_chain_of_tasks_keeps_only_its_last_accounts(self) -> None:
        async def link(left: int) -> None:
            with Account("link") as account:
                alive.add(account)
                if left:
                    asyncio.create_task(link(left - 1))
                else:
                    gc.collect()
                    end.set_result(len(alive))

        alive: weakref.WeakSet[Account] = weakref.WeakSet()
        end = self.loop.create_future()
        await link(100)
        self.assertLess(await end, 5)

    def test_it_may_be_imported_before_the_loop_or_by_a_running_task(self) -> None:
        source = f"""
            import asyncio, {self.module}
            async def main():
                from support import charged, grunning
                with grunning.Account("a"):
                    await asyncio.sleep(0.01)
                    print(charged(), end=",")
                    loop.stop()
                    await asyncio.sleep(100)
            loop = {self.module}.new_event_loop()
            task = loop.create_task(main())
            loop.run_forever()
            import support
            print(support.charged())
            """
        for first in "grunning", "sys":
            self.assertEqual(
                self.run_program(source.replace("asyncio,", f"{first}, asyncio,")), "a,"
            )

    if sys.version_info >= (3, 12):

        @on_loop
        async def test_an_eager_task_leaves_its_account_when_it_first_waits(self) -> None:
            async def child() -> str:
                with Account("child"):
                    return await charged_later()

            self.loop.set_task_factory(asyncio.eager_task_factory)
            task = asyncio.create_task(child())
            self.assertEqual((charged(), await task), ("", "child"))


class OtherHooks(Case):
    def test_an_earlier_replacement_of_run_is_still_called(self) -> None:
        source = """
            import asyncio
            run, handles = asyncio.Handle._run, []
            asyncio.Handle._run = lambda handle: handles.append(run(handle))
            from support import charged, grunning
            async def tenant(name):
                with grunning.Account(name):
                    await asyncio.sleep(0)
                    return charged()
            async def main():
                print(*await asyncio.gather(tenant("a"), tenant("b")), bool(handles))
            asyncio.run(main())
            """
        self.assertEqual(self.run_program(source), "a b True")


@unittest.skipUnless(importlib.util.find_spec("uvloop"), "uvloop is not installed")
class Uvloop(DefaultLoop):
    module = "uvloop"
