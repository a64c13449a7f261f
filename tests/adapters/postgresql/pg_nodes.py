"""grunning_explain() and EXPLAIN (CPU). burn() puts a known time in one node of each plan."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pg_server import PARALLEL, Server, Session

HASH_JOINS = "SET enable_nestloop = off; SET enable_mergejoin = off"
BITMAPS = "SET enable_seqscan = off; SET enable_indexscan = off; SET enable_indexonlyscan = off"

# Between them they have most kinds of node. Their results do not depend on the plan.
QUERIES = [
    "SELECT bid, sum(aid) FROM pgbench_accounts JOIN pgbench_branches USING (bid) GROUP BY 1",
    "SELECT count(*) FROM thousand x JOIN thousand y USING (n) JOIN ten USING (n)",
    "SELECT count(*) FROM thousand x FULL JOIN pages y USING (n)",
    "SELECT n, rank() OVER (ORDER BY a) FROM thousand ORDER BY b, n LIMIT 5",
    "SELECT n FROM thousand WHERE a = 1 AND b = 2 OR a = 3 AND b = 4 ORDER BY 1",
    "SELECT n, (SELECT count(*) FROM thousand WHERE a = ten.n OR b = ten.n) FROM ten ORDER BY 1",
    "SELECT count(*) FROM thousand WHERE a = (SELECT min(n) FROM ten) AND n NOT IN (TABLE ten)",
    "WITH c AS (TABLE ten) SELECT count(*) FROM c x, c y",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 9) SELECT sum(n) FROM r",
    "TABLE ten UNION SELECT a FROM thousand EXCEPT VALUES (1), (2) ORDER BY 1",
    "SELECT generate_series(1, n) FROM generate_series(1, 3) n",
    "SELECT aid FROM pgbench_accounts WHERE aid < 3 ORDER BY aid, bid FOR UPDATE",
    "SELECT n FROM ten TABLESAMPLE SYSTEM (100) WHERE ctid = '(0,1)'",
    "SELECT n FROM ten WHERE ctid = '(0,1)' UNION ALL SELECT n FROM ten WHERE false",
    "WITH w AS (DELETE FROM written WHERE n < 0 RETURNING n) SELECT count(*) FROM w",
    "MERGE INTO written w USING ten ON w.n = -ten.n WHEN MATCHED THEN DELETE",
]


class Node(NamedTuple):
    id: int
    parent: int
    depth: int
    type: str
    relation: str
    subplan: str
    cpu: int
    own: int
    workers: int


def explain(session: Session, query: str) -> list[Node]:
    """The rows, which must form trees whose times add up."""
    plan = [Node(int(r[0]), int(r[1] or 0), int(r[2]), r[3], r[4], r[5], *map(int, r[6:]))
            for r in session.rows("SELECT * FROM grunning_explain($1)", query)]
    for position, node in enumerate(plan, 1):
        children = [child for child in plan if child.parent == node.id]
        assert node.id == position and all(child.depth == node.depth + 1 for child in children)
        assert node.cpu == node.own + sum(child.cpu for child in children), plan
        assert node.own >= 0 and 0 <= node.workers <= node.cpu, plan
    return plan


def own_ms(plan: list[Node], name: str) -> float:
    found = [n.own for n in plan if name in (n.type, n.subplan, f"{n.type} on {n.relation}")]
    assert found, f"no {name} in {plan}"
    return sum(found) / 1e6


def expect(plan: list[Node], name: str, ms: float) -> None:
    assert 0.9 * ms <= own_ms(plan, name) <= 1.5 * ms, f"{name} should have {ms} ms: {plan}"


def walk(node: dict[str, Any], depth: int = 0) -> Iterator[tuple[int, dict[str, Any]]]:
    yield depth, node
    for child in node.get("Plans", []):
        yield from walk(child, depth + 1)


def test_the_rows_are_the_nodes_that_explain_shows(server: Server) -> None:
    for setup in ("", PARALLEL, BITMAPS, "SET enable_hashjoin = off; SET enable_hashagg = off"):
        session = server.connect(setup)
        for query in QUERIES:
            shown = json.loads(session.value(f"EXPLAIN (FORMAT JSON) {query}"))[0]["Plan"]
            wanted = [(depth, n["Node Type"], n.get("Subplan Name", ""),
                       n.get("Relation Name") or n.get("CTE Name") or n.get("Index Name", ""))
                      for depth, n in walk(shown)]
            got = [(n.depth, n.type, n.subplan, n.relation) for n in explain(session, query)]
            assert got == wanted, (query, got, wanted)


def test_each_node_gets_its_own_work(server: Server) -> None:
    plan = explain(server.connect(), """SELECT sum(burn(6, n))
        FROM (SELECT n FROM ten WHERE burn(3, n) > 0 ORDER BY n OFFSET burn(40)) s""")
    expect(plan, "Aggregate", 60)
    expect(plan, "Limit", 40)
    expect(plan, "Seq Scan", 30)
    assert own_ms(plan, "Sort") < 15, plan


def test_waiting_is_not_billed(server: Server) -> None:
    expect(explain(server.connect(), "SELECT pg_sleep(0.2), burn(40)"), "Result", 40)


def test_a_hash_is_told_from_its_input_and_its_join(server: Server) -> None:
    plan = explain(server.connect(HASH_JOINS), """SELECT burn(3, t.n)
        FROM thousand t JOIN ten ON t.n = burn(8, ten.n) WHERE burn(5, ten.n) > 0""")
    expect(plan, "Hash", 80)
    expect(plan, "Seq Scan on ten", 50)
    expect(plan, "Hash Join", 80 + 30)  # It computes the key again to confirm each match.


def test_the_probe_that_follows_a_hash_is_the_joins(server: Server) -> None:
    """A left join takes its first outer row before it builds the table."""
    plan = explain(server.connect(HASH_JOINS), """SELECT FROM thousand t
        LEFT JOIN ten ON t.n = ten.n / 100 + 1 AND burn(5, t.n + ten.n) < 0""")
    expect(plan, "Hash Join", 50)
    assert own_ms(plan, "Hash") < 15, plan


def test_bitmap_nodes_are_told_from_their_heap_scan(server: Server) -> None:
    session = server.connect(f"{BITMAPS}; SET test.compare_ms = 5")
    for condition in ("n = 5", "(m = 7 OR n = 5)", "(n = 5 OR m = 5 OR n < 0)"):
        plan = explain(session, f"SELECT FROM slow WHERE {condition} AND burn(60, m) < 0")
        rows = int(session.value(f"SELECT count(*) FROM slow WHERE {condition}"))
        assert own_ms(plan, "Bitmap Index Scan on slow_n") > 25, plan
        expect(plan, "Bitmap Heap Scan", 60 * rows)
        assert all(n.own < 15e6 for n in plan if n.type == "BitmapOr" or n.relation == "slow_m")

    session.rows("SET cpu_tuple_cost = 1")
    plan = explain(session, "SELECT FROM thousand WHERE a = 1 AND b = 1 AND burn(4, n) < 0")
    expect(plan, "Bitmap Heap Scan", 4 * 15)
    assert 0 < own_ms(plan, "BitmapAnd") < 15, plan


def test_subplans_and_ctes_are_counted_once(server: Server) -> None:
    session = server.connect()
    plan = explain(session, """WITH c AS MATERIALIZED (SELECT burn(5, n) AS n FROM ten)
        SELECT (SELECT burn(30)), (SELECT burn(4, x.n)) FROM c x JOIN c y USING (n)""")
    expect(plan, "CTE c", 50)
    for kind, ms in (("InitPlan", 30), ("SubPlan", 40)):
        expect(plan, next(n.subplan for n in plan if n.subplan.startswith(kind)), ms)
    assert own_ms(plan, "CTE Scan") < 15 and plan[0].own < 15e6, plan

    plan = explain(session, "WITH w AS (INSERT INTO written SELECT burn(4, n) FROM ten) SELECT")
    expect(plan, "Seq Scan", 40)


def test_a_nested_statement_is_the_work_of_the_node_that_calls_it(server: Server) -> None:
    for setup in ("", "SET grunning.track_plans = on"):
        session = server.connect(setup)
        session.rows("BEGIN; DECLARE c CURSOR FOR SELECT burn(40, n) FROM ten; FETCH c")
        for nested in ("SELECT burn(4, n) FROM ten", "SELECT 1 / burn(40)", "FETCH c",
                       "SELECT grunning_explain('SELECT burn(40)')"):
            plan = explain(session, f"SELECT count(*) FROM try($${nested}$$)")
            assert [node.type for node in plan] == ["Aggregate", "Function Scan"]
            expect(plan, "Function Scan", 40)
        expect(explain(session, "INSERT INTO triggered VALUES (40)"), "ModifyTable", 40)


def test_workers_are_billed_to_the_nodes_that_they_run(server: Server) -> None:
    session = server.connect(f"{PARALLEL}; SET parallel_leader_participation = off")
    for query, gather in (("SELECT FROM pages WHERE burn(2, n) > 0", "Gather"),
                          ("SELECT n FROM pages WHERE burn(2, n) > 0 ORDER BY n", "Gather Merge")):
        plan = explain(session, query)
        expect(plan, "Seq Scan", 120)
        assert plan[-1].workers == plan[-1].cpu, plan
        assert plan[0].type == gather and plan[0].workers > plan[1].workers, "they had to start"
        assert plan[0].own < 200e6, plan

    session.rows("SET enable_material = off")
    plan = explain(session, """SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN
        (SELECT count(*) FROM pages WHERE burn(1, n) > 0) s ON true""")
    expect(plan, "Seq Scan", 3 * 60)

    plan = explain(session, "SELECT run('SELECT count(*) FROM pages WHERE burn(2, n) > 0')")
    assert plan[0].workers > 110e6, plan


def test_a_parallel_hash_join_is_told_from_its_parent(server: Server) -> None:
    """With no workers to be had, the leader runs it all."""
    for workers in (0, 2):
        session = server.connect(f"{PARALLEL}; {HASH_JOINS}; SET max_parallel_workers = {workers}")
        query = """SELECT sum(burn(2, x.n)) FROM pages x
            JOIN pages y ON x.n = y.n AND burn(1, x.n + y.n) > 0"""
        assert "Parallel Hash Join" in str(session.rows(f"EXPLAIN {query}"))
        plan = explain(session, query)
        expect(plan, "Aggregate", 120)
        expect(plan, "Hash Join", 60)


def test_the_workers_of_a_nested_index_build_are_billed(server: Server) -> None:
    plan = explain(server.connect("BEGIN"), "SELECT run('CREATE INDEX ON pages (burn(3, n))')")
    assert plan[0].cpu > 170e6 and plan[0].workers > 0, plan


def test_an_asynchronous_foreign_scan_is_told_from_its_append(server: Server) -> None:
    session = server.connect(f"""BEGIN; CREATE EXTENSION postgres_fdw;
        CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{server.data.parent}', port '5432', dbname 'postgres',
                     async_capable 'on');
        CREATE USER MAPPING FOR postgres SERVER here OPTIONS (user 'postgres');
        CREATE FOREIGN TABLE far (n int) SERVER here OPTIONS (table_name 'ten')""")
    query = "SELECT burn(2, n) FROM far UNION ALL SELECT burn(3, n) FROM far"
    assert "Async Foreign Scan" in str(session.rows(f"EXPLAIN {query}"))
    expect(explain(session, query), "Foreign Scan", 50)


def test_a_plan_may_be_deeper_than_accounts_can_be(server: Server) -> None:
    query = "SELECT burn(4, n) AS n FROM ten"
    for level in range(200):
        query = f"SELECT n FROM ({query} OFFSET {'burn(30)' if level == 50 else '(SELECT 0)'}) s"
    plan = explain(server.connect(), query)
    assert max(node.depth for node in plan) >= 200
    expect(plan, "Seq Scan", 40)
    [slow] = [node for node in plan if node.type == "Limit" and node.own > 25e6]
    assert slow.depth == 149


def test_measurements_nest_until_there_is_no_room(server: Server) -> None:
    session = server.connect("""BEGIN; CREATE FUNCTION nest(n int) RETURNS bigint LANGUAGE sql AS
        $$ SELECT count(*) FROM grunning_explain(format('SELECT nest(%s) WHERE %1$s > 0', n - 1)) $$
        """)
    assert session.value("SELECT nest(10)") == "1"
    assert "nested too deeply" in session.error("SELECT nest(100)").message


def test_it_runs_whatever_has_a_plan(server: Server) -> None:
    session = server.connect("""BEGIN; PREPARE p(int) AS SELECT burn($1, n) FROM ten;
        CREATE MATERIALIZED VIEW v AS SELECT burn(4, n) FROM ten WITH NO DATA;
        CREATE TABLE ruled (n int);
        CREATE RULE r AS ON INSERT TO ruled DO ALSO INSERT INTO written VALUES (-1)""")
    for query in ("EXECUTE p(4)", "CREATE TABLE t1 AS EXECUTE p(4)", "REFRESH MATERIALIZED VIEW v",
                  "SELECT burn(4, n) INTO t2 FROM ten", "-- é\r\n SELECT burn(4, n) FROM ten;\r\n"):
        expect(explain(session, query), "Seq Scan", 40)
    assert session.value("SELECT count(*) FROM t1, t2, v") == "1000"

    plan = explain(session, "INSERT INTO ruled VALUES (1)")
    assert [node.relation for node in plan if not node.parent] == ["ruled", "written"]


def test_it_refuses_what_it_cannot_measure_and_runs_none_of_it(server: Server) -> None:
    session = server.connect()
    for query, words in (("", "was given 0"), ("DELETE FROM ten; SELECT 1", "was given 2"),
                         ("DROP TABLE ten", "cannot measure DROP TABLE"), ("SELEC", "syntax error"),
                         ("COMMIT", "cannot measure COMMIT"), ("EXECUTE none", "does not exist")):
        assert words in session.error("SELECT grunning_explain($1)", query).message
    assert session.value("SELECT count(*) FROM ten") == "10"
    assert session.rows("SELECT * FROM grunning_explain(NULL)") == []


def test_it_has_the_callers_rights(server: Server) -> None:
    session = server.connect(user="tenant")
    assert explain(session, "TABLE ten")[0].relation == "ten"
    for query in ("TABLE secret", "DELETE FROM ten"):
        assert session.error("SELECT grunning_explain($1)", query).state == "42501"
    session = server.connect("BEGIN READ ONLY")
    assert session.error("SELECT grunning_explain('DELETE FROM ten')").state == "25006"


def test_explain_shows_it_in_place_from_18(server: Server) -> None:
    session = server.connect(f"{PARALLEL}; SET parallel_leader_participation = off")
    query = "SELECT count(*) FROM pages WHERE burn(1, n) > 0"
    if server.version < 18:
        assert "unrecognized" in session.error(f"EXPLAIN (ANALYZE, CPU) {query}").message
        return

    session.rows(f"PREPARE p AS {query}")
    for statement in (query, "EXECUTE p"):
        shown = json.loads(session.value(f"EXPLAIN (ANALYZE, CPU, FORMAT JSON) {statement}"))
        nodes = [node for _, node in walk(shown[0]["Plan"])]
        assert 54 < nodes[-1]["Self CPU Time"] == nodes[-1]["Worker CPU Time"] < 90, nodes
        assert nodes[-1]["Actual Rows"] > 0 and nodes[-1]["Actual Total Time"] > 0
        assert abs(nodes[0]["CPU Time"] - sum(node["Self CPU Time"] for node in nodes)) < 0.01

    text = str(session.rows(f"EXPLAIN (ANALYZE, CPU) {query}"))
    assert len(re.findall(r"CPU Time: total=\S+ self=\S+ workers=\S+ ms", text)) == len(nodes), text
    assert "CPU" not in str(session.rows(f"EXPLAIN (ANALYZE, CPU off) {query}"))
    assert "requires ANALYZE" in session.error(f"EXPLAIN (CPU) {query}").message
