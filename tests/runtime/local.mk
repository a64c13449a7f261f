RUNTIME_TESTS = \
	tests/runtime/accounting.c \
	tests/runtime/control.c \
	tests/runtime/harness.c tests/runtime/harness.h \
	tests/runtime/io.c \
	tests/runtime/isolation.c \
	tests/runtime/limits.c \
	tests/runtime/permits.c \
	tests/runtime/preempt.c \
	tests/runtime/scan.c \
	tests/runtime/signals.c \
	tests/runtime/stacks.c \
	tests/runtime/sync.c \
	tests/runtime/threads.c \
	tests/runtime/waking.c
RUNTIME_TESTS_LIBS = runtime/libgrunning-rt-testing.la libgrunning/libgrunning-testing.la -lm

if BUILD_TESTS
check_PROGRAMS += tests/runtime/runtime
TESTS += tests/runtime/runtime
tests_runtime_runtime_SOURCES = $(RUNTIME_TESTS)
tests_runtime_runtime_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS)
tests_runtime_runtime_LDADD = $(RUNTIME_TESTS_LIBS) $(TESTS_LIBS)
endif

# For TSan, Valgrind and qemu-user.
EXTRA_PROGRAMS += tests/runtime/standalone
tests_runtime_standalone_SOURCES = $(RUNTIME_TESTS) tests/runtime/standalone.c
tests_runtime_standalone_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING -DSTANDALONE
tests_runtime_standalone_LDADD = $(RUNTIME_TESTS_LIBS)

EXTRA_PROGRAMS += tests/runtime/lto
tests_runtime_lto_SOURCES = tests/runtime/lto.c \
	$(libgrunning_libgrunning_la_SOURCES) $(runtime_libgrunning_rt_la_SOURCES)
tests_runtime_lto_CFLAGS = $(AM_CFLAGS) -O2 -flto
tests_runtime_lto_CCASFLAGS = $(AM_CCASFLAGS)
tests_runtime_lto_LDADD = $(URCU_LIBS)
