bin_PROGRAMS += grunning
grunning_SOURCES = \
	tools/grunning/attach.c tools/grunning/attach.h \
	tools/grunning/cli/format.c tools/grunning/cli/format.h \
	tools/grunning/cli/moment.c tools/grunning/cli/moment.h \
	tools/grunning/cli/options.c tools/grunning/cli/options.h \
	tools/grunning/cli/table.c tools/grunning/cli/table.h \
	tools/grunning/cli/terminal.c tools/grunning/cli/terminal.h \
	tools/grunning/cli/usage.c tools/grunning/cli/usage.h \
	tools/grunning/commands.h \
	tools/grunning/doctor.c \
	tools/grunning/dump.c \
	tools/grunning/launch.c tools/grunning/launch.h \
	tools/grunning/main.c \
	tools/grunning/record.c \
	tools/grunning/record_options.c tools/grunning/record_options.h \
	tools/grunning/cli/emit.c tools/grunning/cli/emit.h \
	tools/grunning/top/activity.c tools/grunning/top/activity.h \
	tools/grunning/top/json.c \
	tools/grunning/top/screen.c \
	tools/grunning/top/tables.c \
	tools/grunning/top/top.c \
	tools/grunning/trace_record.c
grunning_CPPFLAGS = $(AM_CPPFLAGS) -DPKGLIBDIR='"$(pkglibdir)"' \
	-DBIN_TO_PKGLIB='"$(bin_to_pkglib)"'
bin_to_pkglib = $(shell realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')
grunning_CFLAGS = $(AM_CFLAGS) $(PROBES_CFLAGS) $(URCU_CFLAGS)
grunning_LDADD = probes/libstages.la libgrunning/libgrunning.la $(JANSSON_LIBS) $(CURSES_LIBS) -lm

include tools/grunning/report/local.mk
include tools/grunning/trace/local.mk

# Our programs and libraries look for one another where they are installed: the command at
# BIN_TO_PKGLIB from itself, and libgrunning beside itself. Links make that true before then.
build_links = .libs/$(bin_to_pkglib)/preload.so .libs/$(bin_to_pkglib)/../libgrunning-alloc.so.0 \
	libgrunning/.libs/libgrunning-probes.so.0 libgrunning/.libs/libgrunning-trace.so.0
BUILT_SOURCES += build-links.stamp
CLEANFILES += build-links.stamp $(build_links)

build-links.stamp: Makefile
	$(AM_V_GEN)for link in $(build_links); do $(MKDIR_P) $${link%/*} && \
		ln -sfr probes/.libs/$${link##*/} $$link || exit; done; touch $@
