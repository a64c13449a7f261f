probes_libstages_la_SOURCES += \
	probes/target/accounts.c \
	probes/target/books.c \
	probes/target/locate.c \
	probes/target/process.c probes/target/process.h \
	probes/target/target.h \
	probes/target/tasks.c \
	probes/target/workers.c
