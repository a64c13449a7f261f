probes_libstages_la_SOURCES += \
	probes/profiler/format/decode.c \
	probes/profiler/format/encode.c \
	probes/profiler/format/gzip.c probes/profiler/format/gzip.h \
	probes/profiler/format/pprof.h \
	probes/profiler/format/profile.c probes/profiler/format/profile.h \
	probes/profiler/format/read.c \
	probes/profiler/format/wire.h
