lib_LTLIBRARIES += runtime/libgrunning-rt.la
pkgconfig_DATA += runtime/grunning-rt.pc
grunninginclude_HEADERS += runtime/include/grunning/rt.h
EXTRA_DIST += runtime/libgrunning-rt.map

runtime_libgrunning_rt_la_SOURCES = \
	runtime/background.h \
	runtime/housekeeping.c \
	runtime/monitor.c \
	runtime/options.c runtime/options.h \
	runtime/run.c \
	runtime/arch/arm64.S \
	runtime/arch/context.h \
	runtime/arch/x86_64.S \
	runtime/core/handoff.c runtime/core/handoff.h \
	runtime/core/hooks.h \
	runtime/core/idle.c \
	runtime/core/lock.c runtime/core/lock.h \
	runtime/core/queue.c runtime/core/queue.h \
	runtime/core/runtime.c runtime/core/runtime.h \
	runtime/core/spare.c \
	runtime/core/switch.c runtime/core/switch.h \
	runtime/core/timer.c runtime/core/timer.h \
	runtime/core/wake.c runtime/core/wake.h \
	runtime/core/worker.c runtime/core/worker.h \
	runtime/io/io.c \
	runtime/io/poller.c runtime/io/poller.h \
	runtime/policy/balance.c \
	runtime/policy/enter.c \
	runtime/policy/inherit.c \
	runtime/policy/pacer.c \
	runtime/policy/policy.h \
	runtime/policy/stop.c \
	runtime/preempt/locks.c \
	runtime/preempt/preempt.h \
	runtime/preempt/retake.c \
	runtime/preempt/signal.c \
	runtime/preempt/stop.c \
	runtime/scan/backtrace.c \
	runtime/scan/deadlock.c \
	runtime/scan/dump.c \
	runtime/scan/scan.c runtime/scan/scan.h \
	runtime/scan/stall.c \
	runtime/scan/symbols.c runtime/scan/symbols.h \
	runtime/stack/fiber.h \
	runtime/stack/stack.c runtime/stack/stack.h \
	runtime/sync/chan.c runtime/sync/chan.h \
	runtime/sync/holder.h \
	runtime/sync/mutex.c \
	runtime/sync/permits.h \
	runtime/sync/rwlock.c \
	runtime/sync/select.c \
	runtime/sync/semaphore.c \
	runtime/sync/wait.c runtime/sync/wait.h \
	runtime/sync/waitgroup.c \
	runtime/thread/keys.c \
	runtime/thread/self.c \
	runtime/thread/thread.c runtime/thread/thread.h
runtime_libgrunning_rt_la_CFLAGS = $(LIBRARY_CFLAGS)
runtime_libgrunning_rt_la_LIBADD = libgrunning/libgrunning.la
runtime_libgrunning_rt_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/runtime/libgrunning-rt.map
EXTRA_runtime_libgrunning_rt_la_DEPENDENCIES = runtime/libgrunning-rt.map

# The same code with the test seam and the context checks. Never installed.
check_LTLIBRARIES += runtime/libgrunning-rt-testing.la
runtime_libgrunning_rt_testing_la_SOURCES = $(runtime_libgrunning_rt_la_SOURCES)
runtime_libgrunning_rt_testing_la_CFLAGS = $(LIBRARY_CFLAGS) -DGRUNNING_TESTING
runtime_libgrunning_rt_testing_la_CCASFLAGS = $(AM_CCASFLAGS)
