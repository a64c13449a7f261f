"""The accounts of plan nodes: what the commands see of them, and that nothing is left behind."""

import json
import subprocess
from unittest import SkipTest

from pg_nodes import BITMAPS, HASH_JOINS, QUERIES, explain
from pg_server import PARALLEL, PATIENCE, Server, Session, run, wait_until

TRACK = "SET grunning.track_plans = on"


def expect_nothing_left(session: Session) -> None:
    session.rows("SET grunning.track_plans = off")
    assert session.rows("SELECT account(), accounts_alive()") == [["", "0"]]


def test_nodes_have_accounts_only_when_asked(server: Server) -> None:
    session = server.connect("""BEGIN; SET compute_query_id = off;
        CREATE TABLE "a/b" AS SELECT 1 AS n""")
    query = 'SELECT max(path) FROM (SELECT account() AS path FROM "a/b" OFFSET 0) s'
    assert session.value(query) == ""
    session.rows(TRACK)
    assert session.value(query) == "query/Aggregate/Seq Scan on a%2Fb"

    session.rows("SET compute_query_id = on")
    shown = json.loads(session.value(f"EXPLAIN (VERBOSE, FORMAT JSON) {query}"))
    assert session.value(query).startswith(f"query {shown[0]['Query Identifier']}/Aggregate/")


def test_tracking_changes_no_result(server: Server) -> None:
    for setup in ("SELECT", PARALLEL, BITMAPS, f"{PARALLEL}; {HASH_JOINS}; SET work_mem = 64"):
        plain, tracked = server.connect(setup), server.connect(f"{setup}; {TRACK}")
        for query in QUERIES:
            assert tracked.rows(query) == plain.rows(query), query
        expect_nothing_left(tracked)


def test_tracking_survives_deep_recursion(server: Server) -> None:
    session = server.connect(f"""BEGIN; {TRACK}; CREATE FUNCTION down(n int) RETURNS bigint
        LANGUAGE sql AS $$ SELECT CASE WHEN n > 0 THEN down(n - 1)
            ELSE (SELECT count(*) FROM grunning_explain('SELECT count(*) FROM ten')) END $$""")
    assert session.value("SELECT down(100)") == "2"
    expect_nothing_left(session)


def test_cursors_hold_no_account_between_fetches(server: Server) -> None:
    session = server.connect(f"""BEGIN; {TRACK}; DECLARE a SCROLL CURSOR WITH HOLD FOR
        SELECT n FROM ten ORDER BY n LIMIT (SELECT count(*) FROM ten WHERE random() < 2);
        DECLARE b CURSOR FOR SELECT 6 / (3 - n) FROM ten""")
    assert [session.value(f"FETCH {name}") for name in "abab"] == ["1", "3", "2", "6"]
    session.rows("MOVE ABSOLUTE 0 a; SAVEPOINT s")
    assert session.error("FETCH b").state == "22012"
    session.rows("ROLLBACK TO s")
    expect_nothing_left(session)
    assert session.value("FETCH a") == "1"
    session.rows(f"{TRACK}; COMMIT")
    assert session.value("FETCH LAST a") == "10"
    expect_nothing_left(session)


def test_a_caught_error_returns_to_the_calling_node(server: Server) -> None:
    session = server.connect(f"{TRACK}; SET compute_query_id = off")
    assert session.rows("SELECT try('SELECT sum(1 / (n - 5)) FROM ten'), account() FROM secret") \
        == [["division by zero", "query/Seq Scan on secret"]]


def test_a_cancel_leaves_nothing(server: Server) -> None:
    session, other = server.connect(TRACK), server.connect()
    session.send("SELECT grunning_explain('SELECT count(pg_sleep(30)) FROM ten')")
    wait_until(lambda: other.rows("SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                                  "WHERE wait_event = 'PgSleep'"))
    assert session.error().state == "57014"
    expect_nothing_left(session)


def test_errors_leak_no_memory_segment_or_timer(server: Server) -> None:
    def fail(times: int) -> None:
        for setup, query in (
                (BITMAPS, "SELECT FROM slow WHERE n = 1 OR m = 2"),  # in the index
                (HASH_JOINS, "SELECT FROM thousand t JOIN ten ON t.n = 1 / (ten.n - 5)"),
                (PARALLEL, "SELECT sum(1 / (n - 50)) FROM pages")):
            session.rows(f"RESET ALL; {setup}; {TRACK}; SET test.compare_ms = 'none';"
                         "SET grunning.statement_cpu_limit = '1min'")
            for _ in range(times):
                assert session.error("SELECT grunning_explain($1)", query).state[:2] == "22"
                assert session.value("SELECT try(format('SELECT grunning_explain(%L)', $1::text))",
                                     query) != "ok"

    def holdings() -> list[list[str]]:
        return session.rows("""SELECT
            (SELECT used_bytes FROM pg_backend_memory_contexts WHERE name = 'TopMemoryContext'),
            (SELECT count(*) FROM pg_backend_memory_contexts WHERE name ~ 'Executor|SPI'),
            regexp_count(pg_read_file('/proc/self/maps'), 'PostgreSQL'),
            regexp_count(pg_read_file('/proc/self/timers', 0, 9999, true), 'ID:')""")

    session = server.connect()
    for _ in range(2):
        fail(1)
        before = holdings()
    fail(5)
    assert holdings() == before, before
    expect_nothing_left(session)
    session.rows(f"{BITMAPS}; SET test.compare_ms = 0")
    assert session.value("SELECT m FROM slow WHERE n = 1") == "1"


def test_an_index_may_be_scanned_from_inside_its_own_bitmap_scan(server: Server) -> None:
    for setup in ("SELECT", TRACK):
        plan = explain(server.connect(f"{BITMAPS}; {setup}"), """SELECT FROM thousand
            WHERE a = 1 AND run('SELECT 1 / count(*) FROM thousand WHERE a = 2') = 0 LIMIT 1""")
        assert plan[-1].relation == "thousand_a" and plan[-1].cpu > 0


def test_it_shares_plans_with_other_instrumentation(server: Server) -> None:
    session = server.connect(f"""{PARALLEL}; {HASH_JOINS}; {TRACK};
        SET auto_explain.log_min_duration = 0; SET auto_explain.log_analyze = on;
        SET auto_explain.log_nested_statements = on""")
    assert explain(session, "SELECT FROM pages x JOIN pages y USING (n)")[0].cpu > 0
    shown = json.loads(session.value("EXPLAIN (ANALYZE, FORMAT JSON) TABLE thousand"))
    assert shown[0]["Plan"]["Actual Rows"] == 1000


def test_record_gives_a_flame_graph_by_plan_node(server: Server) -> None:
    grunning = server.build / "grunning"
    if not grunning.exists():
        raise SkipTest("configure left out the grunning command")
    able = subprocess.run([grunning, "record", "--sampler=bpf", "-qo", server.folder / "true",
                           "true"], text=True, capture_output=True, timeout=PATIENCE)
    if able.returncode:
        raise SkipTest(f"attaching needs BPF: {able.stderr.splitlines()[0]}")

    session = server.connect(f"{TRACK}; SET compute_query_id = off")
    other = server.connect()
    profile = server.folder / "cpu.pb.gz"
    session.send("SELECT sum(burn(3, aid)) FROM pgbench_accounts WHERE burn(1, bid) > 0")
    try:
        wait_until(lambda: other.rows("SELECT FROM pg_stat_activity WHERE state = 'active' AND "
                                      f"pid = {session.pid}"))
        run(grunning, "record", "-q", f"-p{session.pid}", "-F999", "-d1s", "-o", profile)
    finally:
        other.rows(f"SELECT pg_cancel_backend({session.pid})")
        session.error()

    samples = {"query/Aggregate": 0, "query/Aggregate/Seq Scan on pgbench_accounts": 0}
    for account in json.loads(run(grunning, "report", profile, "--json"))["accounts"]:
        samples[account["path"]] = account["self"]
    aggregate, scan, *_ = samples.values()
    assert aggregate > scan > 0, samples
    run(grunning, "report", profile, "--html", server.folder / "flame.html")
    assert "Seq Scan on pgbench_accounts" in (server.folder / "flame.html").read_text()
