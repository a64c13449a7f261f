"""The real greenlet and gevent."""

import importlib.util
import unittest
from concurrent.futures import ThreadPoolExecutor

from grunning import Account, current
from support import Case, charged


@unittest.skipUnless(importlib.util.find_spec("gevent"), "gevent is not installed")
class Greenlets(Case):
    def test_each_greenlet_keeps_its_account_on_any_thread(self) -> None:
        from greenlet import getcurrent, greenlet

        def take_turns() -> list[str]:
            def child() -> None:
                seen.append(charged())
                with Account("child"):
                    try:
                        main.switch()
                    finally:
                        seen.append(charged())

            seen: list[str] = []
            main, other = getcurrent(), greenlet(child)
            with Account("starter"):
                other.switch()
                seen.append(charged())
            other.throw()
            return [*seen, charged()]

        with ThreadPoolExecutor(1) as pool:
            for seen in take_turns(), pool.submit(take_turns).result():
                self.assertEqual(seen, ["starter", "starter", "child", ""])

    def test_a_greenlet_that_ran_before_any_account_is_in_none(self) -> None:
        source = """
            import greenlet
            main, events = greenlet.getcurrent(), []
            def older():
                main.switch()
                print(repr(charged()))
            other = greenlet.greenlet(older)
            other.switch()
            greenlet.settrace(lambda event, args: events.append(event))
            from support import charged, grunning
            with grunning.Account("a"), grunning.Account("b"):
                other.switch()
                print(charged(), *events)
            """
        self.assertEqual(self.run_program(source), "''\nb switch switch")

    def test_gevent_spawns_into_the_spawners_account(self) -> None:
        import gevent
        import gevent.pool

        def check(path: str) -> None:
            for delay in 0, 0.001, 0:
                self.assertEqual(charged(), path)
                gevent.sleep(delay)

        def tenant(name: str) -> None:
            with Account(name):
                check(name)
                with Account("query", current()):
                    children = [
                        gevent.spawn(check, f"{name}/query"),
                        gevent.spawn_later(0.001, check, f"{name}/query"),
                        gevent.pool.Pool(1).spawn(check, f"{name}/query"),
                    ]
                gevent.joinall(children, raise_error=True)
                self.assertEqual(gevent.get_hub().threadpool.apply(charged), name)
            self.assertEqual(gevent.get_hub().threadpool.apply(charged), "")

        tasks = [gevent.spawn(tenant, "a"), gevent.spawn(check, ""), gevent.spawn(tenant, "b")]
        gevent.joinall(tasks, raise_error=True)

    def test_neither_the_hub_nor_a_patched_worker_stays_with_its_first_tenant(self) -> None:
        source = """
            import grunning
            from gevent import get_hub, monkey, sleep
            monkey.patch_all()
            from concurrent.futures import ThreadPoolExecutor
            from support import charged
            pool = ThreadPoolExecutor(1)
            with grunning.Account("a"):
                get_hub().loop.run_callback(lambda: print(repr(charged())))
                sleep(0.001)
                print(pool.submit(charged).result(), charged())
            print(repr(pool.submit(charged).result()))
            """
        self.assertEqual(self.run_program(source), "''\na a\n''")
