EXTRA_DIST += tests/adapters/postgresql/pg_check.py tests/adapters/postgresql/pg_limit.py \
	tests/adapters/postgresql/pg_measure.py tests/adapters/postgresql/pg_nodes.py \
	tests/adapters/postgresql/pg_server.py tests/adapters/postgresql/pg_tracking.py \
	tests/adapters/postgresql/probe.c tests/adapters/postgresql/schema.sql

# It says why it is skipped if configure left the extension out.
if BUILD_TESTS
TESTS += tests/adapters/postgresql/pg_check.py
endif
