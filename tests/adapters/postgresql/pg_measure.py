#!/usr/bin/env python3
"""The measurements of bench/cases/postgresql.sh, which gives the method. usage: pg_measure.py BUILD

Each line is a label, a value, a unit and perhaps a target, separated by tabs.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import SkipTest

from pg_limit import MESSAGE
from pg_server import Server, Session, installed_server, wait_until

JOIN = """SELECT t.tid, avg(a.abalance) FROM pgbench_accounts a
    JOIN pgbench_tellers t ON t.tid = a.aid % 100 + 1 GROUP BY 1"""
SORT = "SELECT aid FROM pgbench_accounts ORDER BY aid::int8 * 7919 % 1000003"
PARALLEL_JOIN = """SELECT a.bid, count(*), sum(b.abalance) FROM pgbench_accounts a
    JOIN pgbench_accounts b ON b.aid = a.aid + 1 GROUP BY 1 ORDER BY 1"""
COUNT = "SELECT count(*) FROM pgbench_accounts"
RUNAWAY = "SELECT count(*) FROM pgbench_accounts a, pgbench_tellers b, pgbench_tellers c"
SMALL_STATEMENTS = """DO $$ BEGIN FOR i IN 1..20000 LOOP
    PERFORM FROM pgbench_accounts WHERE aid = i; END LOOP; END $$"""
WORKERS = "SET max_parallel_workers_per_gather = 2"
LIMIT_MS = 100


def row(label: str, value: float, unit: str, target: str = "") -> None:
    print(label, f"{value:.6f}", unit, target, sep="\t", flush=True)


def stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def backend_ms(session: Session) -> float:
    """The figure is up to date only while the backend sleeps."""
    wait_until(lambda: stat(session.pid)[0] == "S")
    return int(Path(f"/proc/{session.pid}/schedstat").read_text().split()[0]) / 1e6


def kernel_ms(server: Server, session: Session) -> float:
    """The CPU time of the backend, and of every process that the postmaster has reaped."""
    assert server.process
    postmaster = server.process.pid

    def has_workers() -> bool:
        try:
            children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
            titles = [Path(f"/proc/{child}/cmdline").read_text() for child in children]
        except OSError:
            return True
        return any(not title or "parallel worker" in title for title in titles)

    wait_until(lambda: not has_workers())
    reaped_ms = sum(map(int, stat(postmaster)[13:15])) * 1000 / os.sysconf("SC_CLK_TCK")
    return backend_ms(session) + reaped_ms


@contextmanager
def busy_processes() -> Iterator[None]:
    """One on each CPU. Each has a session, as a backend does, since Linux shares CPUs by those."""
    processes = [subprocess.Popen(["taskset", "--cpu-list", str(cpu), "timeout", "120",
                                   "sh", "-c", "while :; do :; done"], start_new_session=True)
                 for cpu in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def accuracy(server: Server, session: Session, place: str) -> None:
    for name, query, workers, runs in (("join and aggregate", JOIN, 0, 1), ("sort", SORT, 0, 1),
                                       ("parallel join", PARALLEL_JOIN, 2, 3)):
        session.rows(f"SET max_parallel_workers_per_gather = {workers}; EXPLAIN {query}")
        nodes_ms, start = 0.0, kernel_ms(server, session)
        for _ in range(runs):
            [[own, in_workers]] = session.rows(
                "SELECT sum(self_cpu_ns), max(worker_cpu_ns) FROM grunning_explain($1)", query)
            assert bool(int(in_workers)) == bool(workers)
            nodes_ms += int(own) / 1e6
        error = abs(nodes_ms / (kernel_ms(server, session) - start) - 1)
        row(f"{name}, {place}: nodes against the kernel", 100 * error, "%", "<= 2")
    session.rows("RESET max_parallel_workers_per_gather")


def race(rounds: int, *entries: tuple[Session, str]) -> list[float]:
    """The least CPU time of each, in ms. They take turns."""
    best = [float("inf")] * len(entries)
    for _ in range(rounds):
        for index, (session, sql) in enumerate(entries):
            start = backend_ms(session)
            session.rows(sql)
            best[index] = min(best[index], backend_ms(session) - start)
    return best


def counting(session: Session) -> None:
    plain, ours, theirs = race(10, (session, COUNT),
                               (session, f"SELECT grunning_explain('{COUNT}')"),
                               (session, f"EXPLAIN ANALYZE {COUNT}"))
    row("counting a million rows", plain, "ms")
    row("under grunning_explain", ours, "ms")
    row("under EXPLAIN ANALYZE", theirs, "ms")
    row("grunning_explain / EXPLAIN ANALYZE", ours / theirs, "x", "< 1")


def overruns(server: Server, session: Session) -> None:
    def overrun(runs: int) -> float:
        start = kernel_ms(server, session)
        for _ in range(runs):
            assert session.error(RUNAWAY).message == MESSAGE
        return (kernel_ms(server, session) - start) / runs - LIMIT_MS

    session.rows(f"SET grunning.statement_cpu_limit = {LIMIT_MS}")
    row("runaway: most CPU past the limit", max(overrun(1) for _ in range(10)), "ms", "<= 10")
    assert "Gather" in str(session.rows(f"{WORKERS}; EXPLAIN {RUNAWAY}"))
    row("runaway with two workers: mean CPU past the limit", overrun(20), "ms", "<= 10")
    session.rows("RESET ALL")


def idle_cost(server: Server) -> None:
    sessions = [server.connect(setup) for setup in ("", "LOAD 'pg_grunning'")]
    for session in sessions:
        os.sched_setaffinity(session.pid, {min(os.sched_getaffinity(0))})
    without, loaded = race(20, *((session, SMALL_STATEMENTS) for session in sessions))
    row("small statements, loaded and unused / not loaded", loaded / without, "x", "<= 1.02")


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with installed_server(Path(sys.argv[1]).resolve()) as server:
        server.start("shared_buffers=512MB", "work_mem=64MB", "max_wal_size=4GB")
        server.make_pgbench_tables(10)
        session = server.connect("CREATE EXTENSION pg_grunning; CHECKPOINT")
        session.rows(f"SELECT grunning_explain('{COUNT}')")
        row("PostgreSQL", server.version, "version")
        accuracy(server, session, "alone")
        with busy_processes():
            accuracy(server, session, "crowded")
        counting(session)
        overruns(server, session)
        idle_cost(server)


if __name__ == "__main__":
    try:
        main()
    except SkipTest as reason:
        print(f"skip\t{reason}")
