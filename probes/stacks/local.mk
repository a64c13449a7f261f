grunning_SOURCES += \
	probes/stacks/kernel.c probes/stacks/kernel.h \
	probes/stacks/stacks.c probes/stacks/stacks.h
