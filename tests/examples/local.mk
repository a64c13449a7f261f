EXTRA_DIST += tests/examples/pool.py
TESTS += tests/examples/pool.py

if BUILD_TESTS
if BUILD_SQL
check_PROGRAMS += tests/examples/rebalance
TESTS += tests/examples/rebalance
tests_examples_rebalance_SOURCES = examples/rebalance/policy.c tests/examples/rebalance.c
tests_examples_rebalance_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"'
tests_examples_rebalance_LDADD = $(TESTS_LIBS) -lm
endif
endif
