probes_libstages_la_SOURCES += \
	probes/record/allocations.c \
	probes/record/books.c probes/record/books.h \
	probes/record/cycle.c probes/record/cycle.h \
	probes/record/door.c probes/record/door.h \
	probes/record/heap.c probes/record/heap.h \
	probes/record/internal.h \
	probes/record/kinds.c probes/record/kinds.h \
	probes/record/process.c \
	probes/record/recorder.c probes/record/recorder.h \
	probes/record/sheets.c \
	probes/record/sources.c \
	probes/record/tally.c probes/record/tally.h

lib_LTLIBRARIES += probes/libgrunning-probes.la
pkgconfig_DATA += probes/grunning-probes.pc
grunninginclude_HEADERS += probes/include/grunning/probes.h
EXTRA_DIST += probes/libgrunning-probes.map

probes_libgrunning_probes_la_SOURCES = \
	probes/record/autostart.c \
	probes/record/profiler.c probes/record/profiler.h
probes_libgrunning_probes_la_CFLAGS = $(probes_libstages_la_CFLAGS)
probes_libgrunning_probes_la_LIBADD = probes/libstages.la libgrunning/libgrunning.la
probes_libgrunning_probes_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/probes/libgrunning-probes.map
EXTRA_probes_libgrunning_probes_la_DEPENDENCIES = probes/libgrunning-probes.map
