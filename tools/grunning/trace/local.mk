grunning_SOURCES += $(trace_read_sources) $(trace_measure_sources) \
	tools/grunning/trace/concurrency.c \
	tools/grunning/trace/duration.c \
	tools/grunning/trace/export.c \
	tools/grunning/trace/plot.c tools/grunning/trace/plot.h \
	tools/grunning/trace/request_ranges.c \
	tools/grunning/trace/rate.c \
	tools/grunning/trace/request.c tools/grunning/trace/request.h \
	tools/grunning/trace/select.c tools/grunning/trace/select.h \
	tools/grunning/trace/summary.c \
	tools/grunning/trace/utilization.c

grunning_SOURCES += $(TRACE_WRITING_FILES) \
	tools/grunning/trace/collect.c \
	probes/trace/collector/collector.c probes/trace/collector/collector.h
