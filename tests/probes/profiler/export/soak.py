#!/usr/bin/env python3
"""Ten minutes of 1 s windows against a server that fails, stalls and restarts.

Run it in the build folder, by `make soak-export`. continuous.py has a short form.
"""

import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from store import HANG_UP, PYROSCOPE, SECOND, STALL, Host, Reply, Store, holes, wait_until

DOWN = Reply(-3)

# Each for so many periods. Only the 500s and the long outage may cost a profile.
ROUND = [
    (Reply(), 15),
    (Reply(503), 4),
    (Reply(), 10),
    (STALL, 6),
    (Reply(), 10),
    (DOWN, 5),
    (Reply(), 10),
    (Reply(429, {"Retry-After": "1"}), 3),
    (HANG_UP, 2),
    (Reply(), 15),
    (Reply(500), 2),
    (DOWN, 38),
    (Reply(), 30),
]


@dataclass
class Outcome:
    result: dict[str, int]
    lateness: list[int]  # of each window's start, behind the first start and whole periods
    holes: list[int]
    memory_kib: list[int]  # once a period
    requests: int


def anonymous_kib(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])


def soak(plan: list[tuple[Reply, int]], period_ms: int, queue: int) -> Outcome:
    store = Store()
    settings = f"queue={queue},timeout={max(3 * period_ms, 500)}ms,flush=30s,resync=0"
    host = Host("serve", period_ms, f"{store.url}{PYROSCOPE}#{settings}")
    memory = []
    wait_until(lambda: store.accepted)
    for reply, periods in plan:
        store.replies.clear()
        if reply is DOWN:
            store.stop()
        else:
            store.reply = reply
            if not store.server:
                store.start()
        for _ in range(periods):
            time.sleep(period_ms / 1000)
            memory.append(anonymous_kib(host.process.pid))
        if reply is not DOWN:  # A starved sender may not have come by yet.
            wait_until(lambda: store.reply in store.replies)
    host.stop()
    store.close()

    profiles, result = store.profiles(), host.result
    gaps = holes(profiles)
    assert sum(profile.total("samples") for profile in profiles) == result["delivered"] > 0
    assert len(profiles) + result["profiles_dropped"] == result["windows"], result
    assert len(gaps) <= result["profiles_dropped"], gaps
    lateness = [(p.start - profiles[0].start) % (period_ms * SECOND // 1000) for p in profiles]
    return Outcome(result, lateness, gaps, memory, len(store.seen))


def main() -> None:
    outcome = soak(ROUND * 4, 1000, queue=30)
    result, quarter = outcome.result, len(outcome.lateness) // 4
    early = statistics.median(outcome.lateness[:quarter]) / 1e6
    late = statistics.median(outcome.lateness[-quarter:]) / 1e6
    missing = sum(outcome.holes) / SECOND
    size = len(outcome.memory_kib) // 4
    peaks = [max(outcome.memory_kib[i:i + size]) for i in range(0, 4 * size, size)]
    steps = [after - before for before, after in zip(outcome.memory_kib, outcome.memory_kib[1:])]
    rises = {second: step for second, step in enumerate(steps, 1) if step >= 256}

    print(f"windows: {result['windows']}, in {outcome.requests} requests")
    print(f"gaps: {missing:.2f} s, for {result['profiles_dropped']} windows counted as dropped")
    print(f"starts behind the grid: median {early:.2f} ms in the first quarter,", end=" ")
    print(f"{late:.2f} ms in the last; at most {max(outcome.lateness) / 1e6:.0f} ms")
    print(f"peak anonymous memory of each quarter: {peaks} KiB")
    print(f"rises of 256 KiB or more, by second: {rises}")
    print("samples: {samples} = {delivered} delivered + {dropped} dropped;".format(**result),
          "{lost} lost, {late} late".format(**result))
    targets = {
        "no gap but the dropped windows": abs(missing - result["profiles_dropped"]) < 1,
        "no drift": abs(late - early) < 10,
        "flat memory": peaks[3] < peaks[1] + 1024,
        "the queue overflowed": result["profiles_dropped"] > 8,
    }
    for name, is_met in targets.items():
        print("ok:" if is_met else "FAILED:", name)
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
