lib_LTLIBRARIES += libgrunning/libgrunning.la
pkgconfig_DATA += libgrunning/grunning.pc
grunninginclude_HEADERS += \
	libgrunning/include/grunning/embed.h \
	libgrunning/include/grunning/grunning.h \
	libgrunning/include/grunning/grunning.hpp \
	libgrunning/include/grunning/load.h \
	libgrunning/include/grunning/metrics.h \
	libgrunning/include/grunning/queue.h
EXTRA_DIST += libgrunning/libgrunning.map

libgrunning_libgrunning_la_SOURCES = \
	libgrunning/clock/clock.c libgrunning/clock/clock.h \
	libgrunning/clock/cpu.c libgrunning/clock/cpu.h \
	libgrunning/clock/guard.h \
	libgrunning/clock/page.c libgrunning/clock/page.h \
	libgrunning/control/budget.c libgrunning/control/budget.h \
	libgrunning/control/elastic.c \
	libgrunning/control/group.c libgrunning/control/group.h \
	libgrunning/control/heap.c libgrunning/control/heap.h \
	libgrunning/control/node.c libgrunning/control/node.h \
	libgrunning/control/queue.c \
	libgrunning/control/sched.c \
	libgrunning/control/share.c libgrunning/control/share.h \
	libgrunning/control/stop.c \
	libgrunning/control/task.c libgrunning/control/task.h \
	libgrunning/control/terms.c \
	libgrunning/control/tree.c libgrunning/control/tree.h \
	libgrunning/include/grunning/debug.h \
	libgrunning/include/grunning/sched.h \
	libgrunning/ledger/account.c libgrunning/ledger/account.h \
	libgrunning/ledger/attach.c libgrunning/ledger/attach.h \
	libgrunning/ledger/birth.h \
	libgrunning/ledger/cell.c \
	libgrunning/ledger/companion.c libgrunning/ledger/companion.h \
	libgrunning/ledger/enter.c \
	libgrunning/ledger/fork.c libgrunning/ledger/fork.h \
	libgrunning/ledger/globals.c \
	libgrunning/ledger/histogram.h \
	libgrunning/ledger/hooks.h \
	libgrunning/ledger/init.c libgrunning/ledger/init.h \
	libgrunning/ledger/ledger.h \
	libgrunning/ledger/listener.c libgrunning/ledger/listener.h \
	libgrunning/ledger/observe.c libgrunning/ledger/observe.h \
	libgrunning/ledger/offsets.h \
	libgrunning/ledger/path.c libgrunning/ledger/path.h \
	libgrunning/ledger/pool.c libgrunning/ledger/pool.h \
	libgrunning/ledger/rcu.c libgrunning/ledger/rcu.h \
	libgrunning/ledger/self.c libgrunning/ledger/self.h \
	libgrunning/ledger/session.c libgrunning/ledger/session.h \
	libgrunning/ledger/stats.c \
	libgrunning/ledger/stopwatch.c libgrunning/ledger/stopwatch.h \
	libgrunning/ledger/switch.c libgrunning/ledger/switch.h \
	libgrunning/ledger/task.c libgrunning/ledger/task.h \
	libgrunning/ledger/thread.h \
	libgrunning/ledger/usage.c libgrunning/ledger/usage.h \
	libgrunning/ledger/worker.c libgrunning/ledger/worker.h \
	libgrunning/load/load.c \
	libgrunning/load/sample.c libgrunning/load/sample.h \
	libgrunning/load/summary.c libgrunning/load/summary.h \
	libgrunning/metrics/accounts.c libgrunning/metrics/accounts.h \
	libgrunning/metrics/client.c libgrunning/metrics/client.h \
	libgrunning/metrics/endpoint.c libgrunning/metrics/endpoint.h \
	libgrunning/metrics/label.c \
	libgrunning/metrics/metrics.c \
	libgrunning/seam.h
libgrunning_libgrunning_la_CFLAGS = $(LIBRARY_CFLAGS)
libgrunning_libgrunning_la_LIBADD = $(URCU_LIBS)
libgrunning_libgrunning_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/libgrunning/libgrunning.map
EXTRA_libgrunning_libgrunning_la_DEPENDENCIES = libgrunning/libgrunning.map

# The same code with the test seam and the context checks. Never installed.
check_LTLIBRARIES += libgrunning/libgrunning-testing.la
libgrunning_libgrunning_testing_la_SOURCES = $(libgrunning_libgrunning_la_SOURCES) libgrunning/seam.c
libgrunning_libgrunning_testing_la_CFLAGS = $(libgrunning_libgrunning_la_CFLAGS) -DGRUNNING_TESTING
libgrunning_libgrunning_testing_la_LIBADD = $(URCU_LIBS)
