probes_libstages_la_SOURCES += \
	probes/profile/decode.c probes/profile/decode.h \
	probes/profile/encode.c \
	probes/profile/gzip.c probes/profile/gzip.h \
	probes/profile/pprof.h \
	probes/profile/profile.c probes/profile/profile.h \
	probes/profile/read.c \
	probes/profile/wire.h
