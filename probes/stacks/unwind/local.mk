probes_libstages_la_SOURCES += \
	probes/stacks/unwind/expression.c probes/stacks/unwind/expression.h \
	probes/stacks/unwind/guess.c probes/stacks/unwind/guess.h \
	probes/stacks/unwind/position.h \
	probes/stacks/unwind/registers.h \
	probes/stacks/unwind/unwind.c probes/stacks/unwind/unwind.h
