lib_LTLIBRARIES += runtime/libgrunning-rt.la
pkgconfig_DATA += runtime/grunning-rt.pc
grunninginclude_HEADERS += runtime/include/grunning/rt.h
EXTRA_DIST += runtime/libgrunning-rt.map

runtime_libgrunning_rt_la_SOURCES = \
	runtime/futex.h \
	runtime/keeper.c runtime/keeper.h \
	runtime/keys.c \
	runtime/list.h \
	runtime/options.c runtime/options.h \
	runtime/run.c \
	runtime/runtime.h \
	runtime/self.c \
	runtime/text.h \
	runtime/thread.c runtime/thread.h \
	runtime/arch/arm64.S \
	runtime/arch/context.h \
	runtime/arch/x86_64.S \
	runtime/govern/govern.c runtime/govern/govern.h \
	runtime/govern/pacer.c \
	runtime/govern/shares.c \
	runtime/govern/throttle.c \
	runtime/io/io.c \
	runtime/io/poller.c runtime/io/poller.h \
	runtime/preempt/locks.c runtime/preempt/locks.h \
	runtime/preempt/monitor.c runtime/preempt/monitor.h \
	runtime/preempt/procfs.c runtime/preempt/procfs.h \
	runtime/preempt/retake.c runtime/preempt/retake.h \
	runtime/preempt/signal.c runtime/preempt/signal.h \
	runtime/scan/backtrace.c \
	runtime/scan/deadlock.c runtime/scan/deadlock.h \
	runtime/scan/dump.c runtime/scan/dump.h \
	runtime/scan/scan.c runtime/scan/scan.h \
	runtime/scan/stall.c runtime/scan/stall.h \
	runtime/scan/symbols.c runtime/scan/symbols.h \
	runtime/sched/handoff.c runtime/sched/handoff.h \
	runtime/sched/idle.c runtime/sched/idle.h \
	runtime/sched/lock.c runtime/sched/lock.h \
	runtime/sched/queue.c runtime/sched/queue.h \
	runtime/sched/switch.c runtime/sched/switch.h \
	runtime/sched/timer.c runtime/sched/timer.h \
	runtime/sched/worker.c runtime/sched/worker.h \
	runtime/stack/fiber.h \
	runtime/stack/overflow.c runtime/stack/overflow.h \
	runtime/stack/stack.c runtime/stack/stack.h \
	runtime/sync/chan.c runtime/sync/chan.h \
	runtime/sync/mutex.c \
	runtime/sync/select.c \
	runtime/sync/wait.c runtime/sync/wait.h \
	runtime/sync/waitgroup.c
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
