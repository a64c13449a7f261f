probes_libstages_la_SOURCES += \
	probes/inspect/accounts.c \
	probes/inspect/ledger.c \
	probes/inspect/layout.h \
	probes/inspect/locate.c \
	probes/inspect/process.c probes/inspect/process.h \
	probes/inspect/target.h \
	probes/inspect/tasks.c \
	probes/inspect/workers.c
probes_libstages_la_SOURCES += \
	probes/inspect/kernel.c probes/inspect/kernel.h \
	probes/inspect/backtrace.c probes/inspect/backtrace.h
