bin_PROGRAMS += grunning
grunning_SOURCES = \
	probes/cli/activity.c probes/cli/activity.h \
	probes/cli/cli.h \
	probes/cli/main.c \
	probes/cli/options.c \
	probes/cli/report.c \
	probes/cli/screen.c \
	probes/cli/table.c probes/cli/table.h \
	probes/cli/terminal.c \
	probes/cli/top.c
grunning_CFLAGS = $(AM_CFLAGS) $(PROBES_CFLAGS) $(URCU_CFLAGS)
grunning_LDADD = probes/libstages.la libgrunning/libgrunning.la $(JANSSON_LIBS) $(CURSES_LIBS)
