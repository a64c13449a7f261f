EXTRA_DIST += tests/traceana/engine tests/traceana/fuzz.c tests/traceana/fuzz.dict \
	tests/traceana/samples

.PHONY: fuzz-trace

if BUILD_PROBES

if BUILD_TESTS
check_PROGRAMS += tests/traceana/traceana
TESTS += tests/traceana/traceana
tests_traceana_traceana_SOURCES = \
	tests/report/fixture.c tests/report/fixture.h \
	tests/traceana/durations.c \
	tests/traceana/files.c \
	tests/traceana/merging.c \
	tests/traceana/reference.c \
	tests/traceana/traces.h \
	tests/traceana/views.c
tests_traceana_traceana_CPPFLAGS = $(tests_report_report_CPPFLAGS)
tests_traceana_traceana_LDADD = $(tests_report_report_LDADD)
endif

# `make fuzz-trace` needs clang, whatever CC is. An input that fails is left in tests/traceana/.
FUZZ_CC = clang
FUZZ_SECONDS = 30
trace_fuzz_sources = tests/traceana/fuzz.c $(trace_read_sources) \
	probes/trace/measure/ranges.c probes/trace/measure/stays.c \
	probes/base/intern.c probes/base/text.c probes/cli/terminal.c
CLEANFILES += tests/traceana/fuzz tests/traceana/corpus/*

tests/traceana/fuzz: $(trace_fuzz_sources)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(FUZZ_CC) -I. $(AM_CPPFLAGS) $(AM_CFLAGS) -g -O1 \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-o $@ $(filter %.c,$^) $(ZLIB_LIBS)

fuzz-trace: tests/traceana/fuzz
	$(MKDIR_P) tests/traceana/corpus
	tests/traceana/fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=tests/traceana/ \
		-dict=$(top_srcdir)/tests/traceana/fuzz.dict \
		tests/traceana/corpus $(top_srcdir)/tests/traceana/samples

endif
