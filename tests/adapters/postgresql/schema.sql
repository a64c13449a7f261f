CREATE EXTENSION pg_grunning;

-- The planner takes burn() for a pure function, so only a column as `value` keeps it from folding.
CREATE FUNCTION burn(ms int, value int) RETURNS int
	AS 'probe', 'probe_burn' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1;
CREATE FUNCTION burn(ms int) RETURNS int
	AS 'SELECT burn(ms, (random() * 0)::int)' LANGUAGE sql VOLATILE;
CREATE FUNCTION account() RETURNS text AS 'probe', 'probe_account' LANGUAGE C PARALLEL SAFE;
CREATE FUNCTION accounts_alive() RETURNS bigint AS 'probe', 'probe_accounts_alive' LANGUAGE C;

CREATE FUNCTION run(query text) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE query;
	RETURN 0;
END $$;

CREATE FUNCTION try(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE query;
	RETURN 'ok';
EXCEPTION WHEN OTHERS OR query_canceled THEN
	RETURN SQLERRM;
END $$;

CREATE TABLE ten AS SELECT n FROM generate_series(1, 10) n;
CREATE TABLE thousand AS SELECT n, n % 10 AS a, n % 7 AS b FROM generate_series(1, 1000) n;
CREATE INDEX thousand_a ON thousand (a);
CREATE INDEX thousand_b ON thousand (b);

-- A page for each row, so that parallel workers can share them.
CREATE TABLE pages (n int, filler char(1000)) WITH (fillfactor = 10, parallel_workers = 2);
INSERT INTO pages SELECT n, '' FROM generate_series(1, 60) n;

-- An index whose comparisons take test.compare_ms each.
CREATE FUNCTION slow_compare(a int, b int) RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE
	AS $$ SELECT public.burn(current_setting('test.compare_ms')::int, btint4cmp(a, b)) $$;
CREATE OPERATOR CLASS slow_ops FOR TYPE int USING btree AS
	OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
	FUNCTION 1 slow_compare(int, int);
SET test.compare_ms = 0;
CREATE TABLE slow AS SELECT n, n AS m FROM generate_series(1, 100) n;
CREATE INDEX slow_n ON slow (n slow_ops);
CREATE INDEX slow_m ON slow (m);

CREATE TABLE written (n int);
CREATE TABLE triggered (n int);
CREATE FUNCTION burn_n() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	PERFORM burn(NEW.n);
	RETURN NEW;
END $$;
CREATE TRIGGER burns AFTER INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION burn_n();

CREATE TABLE secret AS SELECT 1 AS n;
CREATE ROLE tenant LOGIN;
GRANT SELECT ON ten TO tenant;

ANALYZE;
