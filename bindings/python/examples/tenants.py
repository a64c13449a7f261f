"""Two tenants work 3:1 through nested tasks. Watch them with `grunning top`.

usage: tenants.py asyncio|uvloop|gevent ROUNDS

Prints the ratio of their bills, and that of their work by the kernel's clock.
"""

import asyncio
import sys
import time

from grunning import Account, current


def work(millis: int) -> int:
    """Returns the time that it took, which is a little more than asked for."""
    start = time.thread_time_ns()
    while (spent := time.thread_time_ns() - start) < millis * 1_000_000:
        sum(range(200))
    return spent


def on_asyncio(shares: dict[Account, int], rounds: int) -> list[int]:
    async def operator() -> int:
        before = work(5)
        await asyncio.sleep(0.001)
        return before + work(5) + await asyncio.to_thread(work, 10)

    async def query() -> int:
        with Account("query", current()):
            child = asyncio.create_task(operator())
            return work(5) + await child

    async def tenant(account: Account, queries: int) -> int:
        worked = 0
        with account:
            for _ in range(rounds):
                worked += sum(await asyncio.gather(*(query() for _ in range(queries))))
        return worked

    async def main() -> list[int]:
        return await asyncio.gather(*(tenant(*share) for share in shares.items()))

    return asyncio.run(main())


def on_uvloop(shares: dict[Account, int], rounds: int) -> list[int]:
    import uvloop

    uvloop.install()
    return on_asyncio(shares, rounds)


def on_gevent(shares: dict[Account, int], rounds: int) -> list[int]:
    import gevent

    def operator() -> int:
        before = work(5)
        gevent.sleep(0.001)
        return before + work(5) + int(gevent.get_hub().threadpool.apply(work, (10,)))

    def query() -> int:
        with Account("query", current()):
            child = gevent.spawn(operator)
            return work(5) + int(child.get())

    def tenant(account: Account, queries: int) -> int:
        worked = 0
        with account:
            for _ in range(rounds):
                worked += sum(one.get() for one in [gevent.spawn(query) for _ in range(queries)])
        return worked

    return [one.get() for one in [gevent.spawn(tenant, *share) for share in shares.items()]]


if __name__ == "__main__":
    host = {"asyncio": on_asyncio, "uvloop": on_uvloop, "gevent": on_gevent}[sys.argv[1]]
    host({Account("warm-up"): 1}, 1)  # The first tenant would pay for the host's lazy imports.
    heavy, light = Account("heavy"), Account("light")
    first, second = host({heavy: 3, light: 1}, int(sys.argv[2]))
    print(f"{heavy.cpu_time_ns() / light.cpu_time_ns():.4f} {first / second:.4f}")
