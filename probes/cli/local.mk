bin_PROGRAMS += grunning
grunning_SOURCES = \
	probes/cli/activity.c probes/cli/activity.h \
	probes/cli/cli.h \
	probes/cli/doctor.c \
	probes/cli/dump.c \
	probes/cli/launch.c probes/cli/launch.h \
	probes/cli/main.c \
	probes/cli/options.c \
	probes/cli/record.c probes/cli/record.h \
	probes/cli/record_options.c \
	probes/cli/report.c \
	probes/cli/screen.c \
	probes/cli/table.c probes/cli/table.h \
	probes/cli/terminal.c \
	probes/cli/top.c
grunning_CPPFLAGS = $(AM_CPPFLAGS) -DPKGLIBDIR='"$(pkglibdir)"' \
	-DBIN_TO_PKGLIB='"$(bin_to_pkglib)"'
bin_to_pkglib = $(shell realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')
grunning_CFLAGS = $(AM_CFLAGS) $(PROBES_CFLAGS) $(URCU_CFLAGS)
grunning_LDADD = probes/libstages.la libgrunning/libgrunning.la $(JANSSON_LIBS) $(CURSES_LIBS)
