# libgrunning-trace, and the two commands that make traces.

# What a producer and the commands share.
TRACE_WRITING_FILES = \
	probes/trace/protocol/wire.c probes/trace/protocol/wire.h \
	probes/trace/protocol/file.c probes/trace/protocol/file.h \
	probes/trace/protocol/line.c probes/trace/protocol/line.h \
	probes/trace/protocol/selection.c probes/trace/protocol/selection.h

lib_LTLIBRARIES += probes/libgrunning-trace.la
pkgconfig_DATA += probes/grunning-trace.pc
grunninginclude_HEADERS += probes/include/grunning/trace.h
EXTRA_DIST += probes/libgrunning-trace.map

probes_libgrunning_trace_la_SOURCES = $(TRACE_WRITING_FILES) \
	probes/trace/writer/api.c \
	probes/trace/writer/initial.c \
	probes/trace/writer/collector_sink.c \
	probes/trace/writer/drain.c probes/trace/writer/drain.h \
	probes/trace/writer/emit.c \
	probes/trace/writer/events.c probes/trace/writer/events.h \
	probes/trace/writer/file_sink.c \
	probes/trace/writer/ledger.c probes/trace/writer/ledger.h \
	probes/trace/writer/ring.c probes/trace/writer/ring.h \
	probes/trace/writer/formatter.c probes/trace/writer/formatter.h \
	probes/trace/writer/short_text.h \
	probes/trace/writer/sink.h \
	probes/trace/writer/timebase.h
probes_libgrunning_trace_la_CFLAGS = $(LIBRARY_CFLAGS) $(PROBES_CFLAGS)
probes_libgrunning_trace_la_LIBADD = base/libbase.la libgrunning/libgrunning.la
probes_libgrunning_trace_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/probes/libgrunning-trace.map
EXTRA_probes_libgrunning_trace_la_DEPENDENCIES = probes/libgrunning-trace.map
