# protocol/ is what writer/ and collector/ share. analysis/ lies above reader/; only the command
# links those two.

trace_read_sources = \
	probes/trace/reader/clocks.c \
	probes/trace/reader/fields.c probes/trace/reader/fields.h \
	probes/trace/reader/layout.c \
	probes/trace/reader/lines.c probes/trace/reader/lines.h \
	probes/trace/reader/merge.c \
	probes/trace/reader/reader.c \
	probes/trace/reader/records.c probes/trace/reader/records.h \
	probes/trace/reader/trace.c probes/trace/reader/trace.h
trace_measure_sources = \
	probes/trace/analysis/bins.h \
	probes/trace/analysis/ranges.c probes/trace/analysis/ranges.h \
	probes/trace/analysis/intervals.c probes/trace/analysis/intervals.h

include probes/trace/writer/local.mk
