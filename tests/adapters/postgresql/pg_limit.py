"""grunning.statement_cpu_limit."""

import re
from pathlib import Path

from pg_server import PARALLEL, Server, Session, wait_until

MESSAGE = "canceling statement due to statement CPU limit"
RUNAWAY = "SELECT burn(5000)"


def limited(server: Server, ms: int, setup: str = "SELECT") -> Session:
    return server.connect(f"{setup}; SET grunning.statement_cpu_limit = {ms}")


def expect_cancel(session: Session, sql: str, ms: int, *parameters: str) -> None:
    error = session.error(sql, *parameters)
    assert (error.state, error.message) == ("57014", MESSAGE), error
    [(used, limit)] = re.findall(r"used (\S+) ms .* grunning.statement_cpu_limit is (\d+) ms",
                                 error.detail)
    assert int(limit) == ms <= float(used) < ms + 200, error


def test_a_runaway_is_cancelled_wherever_it_runs(server: Server) -> None:
    session = limited(server, 30)
    for sql in (RUNAWAY, "SELECT burn(5000, 1) -- in the planner",
                "SELECT count(*) FROM thousand x, thousand y, thousand z",
                "DO $$ BEGIN LOOP END LOOP; END $$", "INSERT INTO triggered VALUES (5000)",
                "DO $$ BEGIN LOOP PERFORM burn(1); COMMIT; END LOOP; END $$",
                "CREATE INDEX ON ten (burn(500, n))", f"SELECT grunning_explain('{RUNAWAY}')",
                f"DECLARE c CURSOR WITH HOLD FOR {RUNAWAY}"):
        expect_cancel(session, sql, 30)
        assert session.value("SELECT 1") == "1"
    expect_cancel(session, "SELECT burn($1)", 30, "5000")
    assert session.value("SELECT count(*) FROM triggered") == "0"


def test_the_stages_of_a_statement_share_its_limit(server: Server) -> None:
    session = limited(server, 100)
    expect_cancel(session, "SELECT burn(60, 1), burn(60)", 100)
    expect_cancel(session, "SELECT burn(60, 1), burn($1)", 100, "60")
    expect_cancel(session, "INSERT INTO triggered SELECT 60 + burn(60)", 100)


def test_each_statement_starts_from_nothing(server: Server) -> None:
    session = limited(server, 100, "PREPARE p AS SELECT burn(40)")
    session.rows("SELECT burn(40);" * 3 + "EXECUTE p;" * 3)
    for _ in range(3):
        session.rows("SELECT burn($1)", "40")
    session.rows("BEGIN; DECLARE c CURSOR FOR SELECT burn(40, n) FROM ten;" + "FETCH c;" * 3)
    expect_cancel(session, "FETCH 3 c", 100)


def test_a_statement_that_waits_is_spared_and_left_asleep(server: Server) -> None:
    def wake_ups() -> int:
        status = Path(f"/proc/{waiter.pid}/status").read_text()
        return int(re.findall(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[0])

    holder = server.connect("BEGIN; LOCK ten")
    waiter = limited(server, 20, "SELECT pg_sleep(0), count(*), burn(0) FROM secret")
    before = wake_ups()
    waiter.send("SELECT count(*) FROM ten")
    wait_until(lambda: holder.rows("SELECT FROM pg_locks WHERE NOT granted"))
    holder.rows("SELECT pg_sleep(0.6); COMMIT")
    assert waiter.receive() == [["10"]]
    assert wake_ups() - before < 15
    expect_cancel(waiter, "SELECT pg_sleep(0.2), burn(5000)", 20)


def test_workers_count_towards_it(server: Server) -> None:
    """No process alone comes near the limit."""
    for participation in ("on", "off"):
        session = limited(server, 200,
                          f"{PARALLEL}; SET parallel_leader_participation = {participation}")
        assert "Gather" in str(session.rows("EXPLAIN SELECT FROM pages WHERE burn(4, n) < 0"))
        expect_cancel(session, "SELECT FROM pages WHERE burn(4, n) < 0", 200)
        expect_cancel(session, "SELECT FROM pages WHERE burn(5000, n) < 0", 200)
        session.rows("SELECT FROM pages WHERE burn(1, n) < 0")
    expect_cancel(session, """SELECT run('SELECT count(*) FROM pages WHERE burn(1, n) < 0')
        FROM ten""", 200)
    expect_cancel(session, "CREATE INDEX ON pages (burn(4, n))", 200)


def test_a_statement_cannot_escape_it(server: Server) -> None:
    session = limited(server, 30)
    expect_cancel(session, f"SELECT try('{RUNAWAY}')", 30)
    expect_cancel(session, f"SELECT try('{RUNAWAY}') FROM thousand", 30)
    expect_cancel(session, f"""DO $$ BEGIN LOOP BEGIN
        PERFORM try('{RUNAWAY}'), burn(5000); EXCEPTION WHEN query_canceled THEN
        END; END LOOP; END $$""", 30)
    expect_cancel(session, "SELECT set_config('grunning.statement_cpu_limit', '0', false), "
                  "burn(5000)", 30)
    assert session.value("SELECT 1") == "1"


def test_other_cancels_keep_their_messages(server: Server) -> None:
    session = limited(server, 10_000)
    session.send("SELECT pg_sleep(30)")
    other = server.connect()
    wait_until(lambda: other.rows("SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                                  "WHERE wait_event = 'PgSleep'"))
    assert "user request" in session.error().message
    assert "statement timeout" in session.error(f"SET statement_timeout = 20; {RUNAWAY}").message


def test_only_those_who_are_allowed_may_set_it(server: Server) -> None:
    admin = server.connect("ALTER ROLE tenant SET grunning.statement_cpu_limit = '50ms'")
    try:
        tenant = server.connect(user="tenant")
        for sql in ("SET grunning.statement_cpu_limit = 0", "RESET grunning.statement_cpu_limit",
                    "ALTER ROLE tenant RESET grunning.statement_cpu_limit",
                    "SET grunning.track_plans = on"):
            assert tenant.error(sql).state == "42501"
        tenant.rows("DISCARD ALL")
        expect_cancel(tenant, RUNAWAY, 50)

        admin.rows("GRANT SET ON PARAMETER grunning.statement_cpu_limit TO tenant")
        tenant.rows("SET grunning.statement_cpu_limit = 0; SELECT burn(60)")
    finally:
        admin.rows("ALTER ROLE tenant RESET ALL")
    assert "outside the valid range" in admin.error("SET grunning.statement_cpu_limit = -1").message
    for name in ("grunning.limit_segment", "grunning.plan_segment"):
        for sql in (f"SET {name} = 1", f"ALTER SYSTEM SET {name} = 1"):
            assert "cannot be changed" in admin.error(sql).message
