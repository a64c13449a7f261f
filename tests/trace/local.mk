EXTRA_DIST += tests/trace/engine tests/trace/fuzz.c tests/trace/fuzz.dict \
	tests/trace/samples

.PHONY: fuzz-trace

if BUILD_PROBES

if BUILD_TESTS
check_PROGRAMS += tests/trace/trace tests/trace/ticker tests/trace/unaware \
	tests/trace/unaware-static
TESTS += tests/trace/trace

tests_trace_trace_SOURCES = $(SCRATCH) \
	tests/report/fixture.c tests/report/fixture.h \
	tests/trace/api.c \
	tests/trace/audit.c \
	tests/trace/collect.c \
	tests/trace/durations.c \
	tests/trace/files.c \
	tests/trace/merging.c \
	tests/trace/record.c \
	tests/trace/recording.c tests/trace/recording.h \
	tests/trace/reference.c \
	tests/trace/traces.h \
	tests/trace/views.c
tests_trace_trace_CPPFLAGS = $(tests_report_report_CPPFLAGS)
tests_trace_trace_LDADD = probes/libgrunning-trace.la runtime/libgrunning-rt.la \
	$(tests_report_report_LDADD) -lzmq

tests_trace_ticker_SOURCES = tests/trace/ticker.c
tests_trace_ticker_LDADD = probes/libgrunning-trace.la libgrunning/libgrunning.la
tests_trace_ticker_LDFLAGS = -no-install

# Not linked with the tracer, which libgrunning has to find.
tests_trace_unaware_SOURCES = tests/trace/unaware.c
tests_trace_unaware_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_trace_unaware_LDFLAGS = -no-install

tests_trace_unaware_static_SOURCES = $(tests_trace_unaware_SOURCES)
tests_trace_unaware_static_LDADD = runtime/libgrunning-rt-testing.la \
	libgrunning/libgrunning-testing.la
endif

# `make fuzz-trace` needs clang, whatever CC is. An input that fails is left in tests/trace/.
FUZZ_CC = clang
FUZZ_FLAGS = -seed=1 -runs=30000
trace_fuzz_sources = tests/trace/fuzz.c $(trace_read_sources) \
	probes/trace/measure/ranges.c probes/trace/measure/stays.c \
	probes/base/intern.c probes/base/text.c probes/cli/terminal.c
CLEANFILES += tests/trace/fuzz tests/trace/corpus/*

tests/trace/fuzz: $(trace_fuzz_sources)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(FUZZ_CC) -I. $(AM_CPPFLAGS) $(AM_CFLAGS) -g -O1 \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-o $@ $(filter %.c,$^) $(ZLIB_LIBS)

fuzz-trace: tests/trace/fuzz
	rm -rf tests/trace/corpus && $(MKDIR_P) tests/trace/corpus
	tests/trace/fuzz $(FUZZ_FLAGS) -max_len=2048 -timeout=20 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=tests/trace/ \
		-dict=$(top_srcdir)/tests/trace/fuzz.dict \
		tests/trace/corpus $(top_srcdir)/tests/trace/samples

endif
