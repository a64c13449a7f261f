probes_libstages_la_SOURCES += \
	probes/unwind/expression.c probes/unwind/expression.h \
	probes/unwind/position.h \
	probes/unwind/registers.h \
	probes/unwind/unwind.c probes/unwind/unwind.h
