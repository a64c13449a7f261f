EXTRA_DIST += tests/adapters/clock/run.sh

if BUILD_TESTS
check_PROGRAMS += tests/adapters/clock/preloaded
TESTS += tests/adapters/clock/run.sh
tests_adapters_clock_preloaded_SOURCES = tests/adapters/clock/preloaded.c
tests_adapters_clock_preloaded_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS)
tests_adapters_clock_preloaded_LDADD = $(TESTS_LIBS)
endif
