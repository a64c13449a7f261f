EXTRA_DIST += tests/probes/trace/engine tests/probes/trace/fuzz.c tests/probes/trace/fuzz.dict \
	tests/probes/trace/samples

.PHONY: fuzz-trace

if BUILD_PROBES

if BUILD_TESTS
check_PROGRAMS += tests/probes/trace/trace tests/probes/trace/ticker tests/probes/trace/unaware \
	tests/probes/trace/unaware-static
TESTS += tests/probes/trace/trace

tests_probes_trace_trace_SOURCES = $(SCRATCH) \
	tests/tools/grunning/fixture.c tests/tools/grunning/fixture.h \
	tests/probes/trace/api.c \
	tests/probes/trace/audit.c \
	tests/probes/trace/collect.c \
	tests/probes/trace/durations.c \
	tests/probes/trace/files.c \
	tests/probes/trace/merging.c \
	tests/probes/trace/record.c \
	tests/probes/trace/recording.c tests/probes/trace/recording.h \
	tests/probes/trace/reference.c \
	tests/probes/trace/traces.h \
	tests/probes/trace/views.c
tests_probes_trace_trace_CPPFLAGS = $(tests_tools_grunning_report_CPPFLAGS)
tests_probes_trace_trace_LDADD = probes/libgrunning-trace.la runtime/libgrunning-rt.la \
	$(tests_tools_grunning_report_LDADD) -lzmq

tests_probes_trace_ticker_SOURCES = tests/probes/trace/ticker.c
tests_probes_trace_ticker_LDADD = probes/libgrunning-trace.la libgrunning/libgrunning.la
tests_probes_trace_ticker_LDFLAGS = -no-install

# Not linked with the tracer, which libgrunning has to find.
tests_probes_trace_unaware_SOURCES = tests/probes/trace/unaware.c
tests_probes_trace_unaware_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_probes_trace_unaware_LDFLAGS = -no-install

tests_probes_trace_unaware_static_SOURCES = $(tests_probes_trace_unaware_SOURCES)
tests_probes_trace_unaware_static_LDADD = runtime/libgrunning-rt-testing.la \
	libgrunning/libgrunning-testing.la
endif

# `make fuzz-trace` needs clang, whatever CC is. An input that fails is left in tests/probes/trace/.
FUZZ_CC = clang
FUZZ_FLAGS = -seed=1 -runs=30000
trace_fuzz_sources = tests/probes/trace/fuzz.c $(trace_read_sources) \
	probes/trace/analysis/ranges.c probes/trace/analysis/intervals.c \
	base/intern.c
CLEANFILES += tests/probes/trace/fuzz tests/probes/trace/corpus/*

tests/probes/trace/fuzz: $(trace_fuzz_sources)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(FUZZ_CC) -I. $(AM_CPPFLAGS) $(AM_CFLAGS) -g -O1 \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-o $@ $(filter %.c,$^) $(ZLIB_LIBS)

fuzz-trace: tests/probes/trace/fuzz
	rm -rf tests/probes/trace/corpus && $(MKDIR_P) tests/probes/trace/corpus
	tests/probes/trace/fuzz $(FUZZ_FLAGS) -max_len=2048 -timeout=20 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=tests/probes/trace/ \
		-dict=$(top_srcdir)/tests/probes/trace/fuzz.dict \
		tests/probes/trace/corpus $(top_srcdir)/tests/probes/trace/samples

endif
