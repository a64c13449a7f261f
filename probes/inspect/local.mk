probes_libstages_la_SOURCES += \
	probes/inspect/accounts.c \
	probes/inspect/backtrace.c probes/inspect/backtrace.h \
	probes/inspect/decode.c probes/inspect/decode.h \
	probes/inspect/kernel.c probes/inspect/kernel.h \
	probes/inspect/layout.h \
	probes/inspect/ledger.c \
	probes/inspect/paths.c \
	probes/inspect/process.c probes/inspect/process.h \
	probes/inspect/reader.h \
	probes/inspect/stopwatches.c \
	probes/inspect/target.c probes/inspect/target.h \
	probes/inspect/tasks.c \
	probes/inspect/workers.c
