\echo Use "CREATE EXTENSION pg_grunning" to load this file. \quit

CREATE FUNCTION grunning_explain(query text)
RETURNS TABLE (
	node_id integer,
	parent_id integer,
	depth integer,
	node_type text,
	relation text,
	subplan text,
	cpu_ns bigint,
	self_cpu_ns bigint,
	worker_cpu_ns bigint
)
AS 'MODULE_PATHNAME'
LANGUAGE C STRICT VOLATILE PARALLEL UNSAFE SECURITY INVOKER ROWS 10;

COMMENT ON FUNCTION grunning_explain(text) IS
	'runs a statement, and returns the CPU time of each node of its plan';
