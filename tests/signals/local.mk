EXTRA_DIST += tests/signals/get-prometheus

if BUILD_TESTS
check_PROGRAMS += tests/signals/signals
TESTS += tests/signals/signals
tests_signals_signals_SOURCES = $(SCRATCH) \
	tests/ledger/fixture.c \
	tests/signals/endpoint.c \
	tests/signals/load.c \
	tests/signals/metrics.c \
	tests/signals/prometheus.c \
	tests/signals/scrape.c tests/signals/scrape.h
tests_signals_signals_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS)
tests_signals_signals_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS) -lm

if BUILD_SQL
check_PROGRAMS += tests/signals/rebalance
TESTS += tests/signals/rebalance
tests_signals_rebalance_SOURCES = examples/rebalance/policy.c tests/signals/rebalance.c
tests_signals_rebalance_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"'
tests_signals_rebalance_LDADD = $(TESTS_LIBS) -lm
endif
endif
