EXTRA_DIST += tests/memory/shortage.c
CLEANFILES += tests/memory/shortage.so

if BUILD_TESTS
if BUILD_PROBES
check_PROGRAMS += tests/memory/memory tests/memory/caller
TESTS += tests/memory/memory
tests_memory_memory_SOURCES = $(SCRATCH) \
	tests/memory/memory.c \
	tests/memory/shortage.h \
	tests/memory/sweep.c tests/memory/sweep.h \
	tests/tools/grunning/fixture.c
tests_memory_memory_CPPFLAGS = $(tests_tools_grunning_report_CPPFLAGS)
tests_memory_memory_LDADD = $(tests_tools_grunning_report_LDADD)
EXTRA_tests_memory_memory_DEPENDENCIES = tests/memory/shortage.so
if BUILD_SQL
tests_memory_memory_CPPFLAGS += -DWITH_SQL
endif

tests_memory_caller_SOURCES = \
	tests/memory/caller.c tests/memory/caller.h \
	tests/memory/caller_ledger.c \
	tests/memory/caller_probes.c \
	tests/memory/caller_runtime.c
tests_memory_caller_LDADD = probes/libgrunning-probes.la probes/libgrunning-trace.la \
	runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_memory_caller_LDFLAGS = -no-install
endif
endif

SUBJECT_FLAGS_shortage.so = -shared -fPIC -Wl,-z,now

tests/memory/shortage.so: tests/memory/shortage.c tests/memory/shortage.h
	$(BUILD_SUBJECT)
