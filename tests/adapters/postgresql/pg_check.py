#!/usr/bin/env python3
"""pg_grunning in a real server. Run it in the build folder; arguments pick tests by name.

PG_CONFIG names another server than the one that configure found.
"""

import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from unittest import SkipTest

import pg_limit
import pg_nodes
import pg_tracking
from pg_server import HERE, PARALLEL, TOP, Server, installed_server, run

EXIT_SKIP = 77
PRELOAD = "shared_preload_libraries=pg_stat_statements,pg_grunning,auto_explain,probe"


def test_the_manuals_example_runs(server: Server) -> None:
    page = (TOP / "docs/postgresql.md").read_text()
    example = "".join(re.findall(r"^```sql\n(.*?)^```", page, re.M | re.S))
    server.connect("DROP EXTENSION pg_grunning")
    said = run(server.bin / "psql", "--no-psqlrc", server.target(), input=example)
    assert re.search(r"Seq Scan on pgbench_accounts +\| +\d", said), said
    assert re.findall("ERROR: +(.*)", said) == [pg_limit.MESSAGE], said


def test_it_works_without_being_preloaded(server: Server) -> None:
    server.start()
    try:
        session = server.connect(PARALLEL)
        plan = pg_nodes.explain(session, "SELECT FROM pages WHERE burn(1, n) < 0")
        pg_nodes.expect(plan, "Seq Scan", 60)
        assert plan[0].workers > 0
        session.rows("SET grunning.statement_cpu_limit = 100")
        session.rows("SET parallel_leader_participation = off")
        pg_limit.expect_cancel(session, "SELECT FROM pages WHERE burn(100, n) < 0", 100)
    finally:
        server.start(PRELOAD)


def passes(server: Server, name: str, test: Callable[[Server], None]) -> bool:
    title = f"PostgreSQL {server.version}: {name.removeprefix('test_').replace('_', ' ')}"
    logged = server.log.stat().st_size
    try:
        test(server)
        log = server.log.read_bytes()[logged:].decode()
        assert not re.search("WARNING|PANIC|terminated by signal", log), log
        print(f"ok - {title}")
    except SkipTest as reason:
        print(f"ok - {title} # SKIP {reason}")
    except Exception:
        print(f"not ok - {title}\n{traceback.format_exc()}")
        return False
    finally:
        server.disconnect()
    return True


def main() -> int:
    words = sys.argv[1:] or [""]
    everything = vars(pg_nodes) | vars(pg_limit) | vars(pg_tracking) | globals()
    tests = {name: test for name, test in everything.items()
             if name.startswith("test_") and any(word in name for word in words)}
    try:
        with installed_server(Path.cwd()) as server:
            server.start(PRELOAD)
            server.make_pgbench_tables(1)
            server.connect((HERE / "schema.sql").read_text())
            results = [passes(server, name, test) for name, test in tests.items()]
    except SkipTest as reason:
        strict = os.environ.get("GRUNNING_TEST_STRICT") == "1"
        print(f"not ok - PostgreSQL: {reason}" if strict else f"ok - PostgreSQL # SKIP {reason}")
        return 1 if strict else EXIT_SKIP
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
