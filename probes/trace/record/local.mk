# libgrunning-trace, and the two commands that make traces.

# What a producer and the commands share.
TRACE_WRITING_FILES = \
	probes/trace/collect/wire.c probes/trace/collect/wire.h \
	probes/trace/record/file.c probes/trace/record/file.h \
	probes/trace/record/line.c probes/trace/record/line.h \
	probes/trace/record/selection.c probes/trace/record/selection.h

grunning_SOURCES += $(TRACE_WRITING_FILES) \
	probes/trace/collect/collect.c \
	probes/trace/collect/collector.c probes/trace/collect/collector.h \
	probes/trace/record/record.c

lib_LTLIBRARIES += probes/libgrunning-trace.la
pkgconfig_DATA += probes/grunning-trace.pc
grunninginclude_HEADERS += probes/include/grunning/trace.h
EXTRA_DIST += probes/libgrunning-trace.map

probes_libgrunning_trace_la_SOURCES = $(TRACE_WRITING_FILES) \
	probes/base/text.c probes/base/text.h \
	probes/trace/record/api.c \
	probes/trace/record/census.c probes/trace/record/census.h \
	probes/trace/record/collector_sink.c \
	probes/trace/record/drain.c probes/trace/record/drain.h \
	probes/trace/record/emit.c probes/trace/record/emit.h \
	probes/trace/record/events.c probes/trace/record/events.h \
	probes/trace/record/file_sink.c \
	probes/trace/record/ring.c probes/trace/record/ring.h \
	probes/trace/record/scribe.c probes/trace/record/scribe.h \
	probes/trace/record/short_text.h \
	probes/trace/record/sink.h \
	probes/trace/record/timebase.h
probes_libgrunning_trace_la_CFLAGS = $(LIBRARY_CFLAGS) $(PROBES_CFLAGS) $(URCU_CFLAGS)
probes_libgrunning_trace_la_LIBADD = libgrunning/libgrunning.la
probes_libgrunning_trace_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/probes/libgrunning-trace.map
EXTRA_probes_libgrunning_trace_la_DEPENDENCIES = probes/libgrunning-trace.map
