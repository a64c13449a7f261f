probes_libstages_la_SOURCES += \
	probes/export/destination.c probes/export/destination.h \
	probes/export/exporter.c probes/export/exporter.h \
	probes/export/folder.c \
	probes/export/http.c probes/export/http.h \
	probes/export/libcurl.c probes/export/libcurl.h \
	probes/export/otlp.c \
	probes/export/pyroscope.c \
	probes/export/sender.c probes/export/sender.h \
	probes/export/stores.h \
	probes/export/trim.c probes/export/trim.h
