probes_libstages_la_SOURCES += \
	probes/base/buffer.h \
	probes/base/intern.c probes/base/intern.h \
	probes/base/library.h \
	probes/base/output.c probes/base/output.h \
	probes/base/problem.h \
	probes/base/text.c probes/base/text.h \
	probes/base/thread.h
