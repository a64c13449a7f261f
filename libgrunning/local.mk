lib_LTLIBRARIES += libgrunning/libgrunning.la
pkgconfig_DATA += libgrunning/grunning.pc
grunninginclude_HEADERS += \
	libgrunning/include/grunning/embed.h \
	libgrunning/include/grunning/grunning.h \
	libgrunning/include/grunning/load.h \
	libgrunning/include/grunning/metrics.h
EXTRA_DIST += libgrunning/libgrunning.map

libgrunning_libgrunning_la_SOURCES = \
	libgrunning/base/atomic.h \
	libgrunning/base/compiler.h \
	libgrunning/base/duration.h \
	libgrunning/base/fatal.h \
	libgrunning/base/file.h \
	libgrunning/base/seam.h \
	libgrunning/base/sized.h \
	libgrunning/base/spinlock.h \
	libgrunning/base/time.h \
	libgrunning/base/utf8.h \
	libgrunning/base/valgrind.h \
	libgrunning/account.c libgrunning/account.h \
	libgrunning/cell.c \
	libgrunning/clock.c libgrunning/clock.h \
	libgrunning/companion.c libgrunning/companion.h \
	libgrunning/cpu.c libgrunning/cpu.h \
	libgrunning/debug.h \
	libgrunning/guard.h \
	libgrunning/histogram.h \
	libgrunning/ledger.h \
	libgrunning/load/load.c \
	libgrunning/load/summary.c libgrunning/load/summary.h \
	libgrunning/metrics/accounts.c libgrunning/metrics/accounts.h \
	libgrunning/metrics/client.c libgrunning/metrics/client.h \
	libgrunning/metrics/endpoint.c libgrunning/metrics/endpoint.h \
	libgrunning/metrics/label.c \
	libgrunning/metrics/metrics.c \
	libgrunning/observe.c \
	libgrunning/policy.c libgrunning/policy.h \
	libgrunning/pool.c libgrunning/pool.h \
	libgrunning/rcu.h \
	libgrunning/self.c libgrunning/self.h \
	libgrunning/seq.h \
	libgrunning/stats.c \
	libgrunning/stopwatch.c \
	libgrunning/switch.c \
	libgrunning/task.c libgrunning/task.h \
	libgrunning/trace.c libgrunning/trace.h \
	libgrunning/worker.c libgrunning/worker.h
libgrunning_libgrunning_la_CFLAGS = $(LIBRARY_CFLAGS) $(URCU_CFLAGS)
libgrunning_libgrunning_la_LIBADD = $(URCU_LIBS)
libgrunning_libgrunning_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/libgrunning/libgrunning.map
EXTRA_libgrunning_libgrunning_la_DEPENDENCIES = libgrunning/libgrunning.map

# The same code with the test seam and the context checks. Never installed.
check_LTLIBRARIES += libgrunning/libgrunning-testing.la
libgrunning_libgrunning_testing_la_SOURCES = $(libgrunning_libgrunning_la_SOURCES) libgrunning/seam.c
libgrunning_libgrunning_testing_la_CFLAGS = $(libgrunning_libgrunning_la_CFLAGS) -DGRUNNING_TESTING
libgrunning_libgrunning_testing_la_LIBADD = $(URCU_LIBS)
