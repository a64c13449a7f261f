"""usage: step.py asyncio|uvloop|gevent plain|billed COUNT

100 tasks yield to each other, COUNT steps in all. Billed, each is in an account of its own; plain,
grunning is not even imported. Prints the time for a step in nanoseconds.
"""

import asyncio
import contextlib
import sys
import time
from typing import Any

TASKS = 100


def on_asyncio(scopes: list[Any], steps: int) -> int:
    async def task(scope: Any) -> None:
        with scope:
            for _ in range(steps):
                await asyncio.sleep(0)

    async def main() -> int:
        start = time.perf_counter_ns()
        await asyncio.gather(*map(task, scopes))
        return time.perf_counter_ns() - start

    return asyncio.run(main())


def on_uvloop(scopes: list[Any], steps: int) -> int:
    import uvloop

    uvloop.install()
    return on_asyncio(scopes, steps)


def on_gevent(scopes: list[Any], steps: int) -> int:
    import gevent

    def task(scope: Any) -> None:
        with scope:
            for _ in range(steps):
                gevent.sleep(0)

    start = time.perf_counter_ns()
    gevent.joinall([gevent.spawn(task, scope) for scope in scopes], raise_error=True)
    return time.perf_counter_ns() - start


def main(host: str, mode: str, count: str) -> None:
    accounts: list[Any] = []
    if mode == "billed":
        from grunning import Account

        accounts = [Account("task") for _ in range(TASKS)]
    run = {"asyncio": on_asyncio, "uvloop": on_uvloop, "gevent": on_gevent}[host]
    nanos = run(accounts or [contextlib.nullcontext()] * TASKS, int(count) // TASKS)
    assert all(account.cpu_time_ns() for account in accounts)
    print(f"{nanos / int(count):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
