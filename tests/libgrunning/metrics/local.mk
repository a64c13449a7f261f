EXTRA_DIST += tests/libgrunning/metrics/get-prometheus tests/libgrunning/metrics/dashboard.py

if BUILD_TESTS
check_PROGRAMS += tests/libgrunning/metrics/metrics
TESTS += tests/libgrunning/metrics/metrics
tests_libgrunning_metrics_metrics_SOURCES = $(SCRATCH) \
	tests/libgrunning/ledger/fixture.c \
	tests/libgrunning/metrics/endpoint.c \
	tests/libgrunning/load/load.c \
	tests/libgrunning/load/split.c \
	tests/libgrunning/metrics/metrics.c \
	tests/libgrunning/metrics/prometheus.c \
	tests/libgrunning/metrics/requests.c \
	tests/libgrunning/metrics/scrape.c tests/libgrunning/metrics/scrape.h
tests_libgrunning_metrics_metrics_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS) \
	-DTOP_SRCDIR='"$(abs_top_srcdir)"'
tests_libgrunning_metrics_metrics_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS) -lm
endif
