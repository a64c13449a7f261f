# `grunning trace`. Only the command reads traces, so the stages stay out of libstages.

grunning_SOURCES += probes/trace/commands.c probes/trace/commands.h

trace_read_sources = \
	probes/trace/read/clocks.c probes/trace/read/clocks.h \
	probes/trace/read/fields.c probes/trace/read/fields.h \
	probes/trace/read/layout.c probes/trace/read/layout.h \
	probes/trace/read/lines.c probes/trace/read/lines.h \
	probes/trace/read/merge.c \
	probes/trace/read/reader.c probes/trace/read/reader.h \
	probes/trace/read/records.c \
	probes/trace/read/trace.c probes/trace/read/trace.h
trace_measure_sources = \
	probes/trace/measure/bins.h \
	probes/trace/measure/ranges.c probes/trace/measure/ranges.h \
	probes/trace/measure/select.c probes/trace/measure/select.h \
	probes/trace/measure/stays.c probes/trace/measure/stays.h

grunning_SOURCES += $(trace_read_sources) $(trace_measure_sources) \
	probes/trace/show/concurrency.c \
	probes/trace/show/duration.c \
	probes/trace/show/emit.c probes/trace/show/emit.h \
	probes/trace/show/export.c \
	probes/trace/show/plot.c probes/trace/show/plot.h \
	probes/trace/show/question.c \
	probes/trace/show/rate.c \
	probes/trace/show/request.c probes/trace/show/request.h \
	probes/trace/show/summary.c \
	probes/trace/show/utilization.c

include probes/trace/record/local.mk
