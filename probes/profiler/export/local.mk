probes_libstages_la_SOURCES += \
	probes/profiler/export/destination.c probes/profiler/export/destination.h \
	probes/profiler/export/exporter.c probes/profiler/export/exporter.h \
	probes/profiler/export/folder.c \
	probes/profiler/export/http.c probes/profiler/export/http.h \
	probes/profiler/export/labels.c \
	probes/profiler/export/libcurl.h \
	probes/profiler/export/otlp.c \
	probes/profiler/export/pyroscope.c \
	probes/profiler/export/sender.c probes/profiler/export/sender.h \
	probes/profiler/export/backends.h \
	probes/profiler/export/trim.c probes/profiler/export/trim.h \
	probes/profiler/export/variables.c probes/profiler/export/variables.h
