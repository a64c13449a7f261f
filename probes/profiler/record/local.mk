probes_libstages_la_SOURCES += \
	probes/profiler/record/aggregator.c probes/profiler/record/aggregator.h \
	probes/profiler/record/allocations.c probes/profiler/record/allocations.h \
	probes/profiler/record/account_times.c probes/profiler/record/account_times.h \
	probes/profiler/record/calls.c probes/profiler/record/calls.h \
	probes/profiler/record/coverage.c probes/profiler/record/coverage.h \
	probes/profiler/record/path_times.c probes/profiler/record/path_times.h \
	probes/profiler/record/control_socket.c probes/profiler/record/control_socket.h \
	probes/profiler/record/heap.c probes/profiler/record/heap.h \
	probes/profiler/record/options.c probes/profiler/record/options.h \
	probes/profiler/record/process.c probes/profiler/record/process.h \
	probes/profiler/record/recorder.c probes/profiler/record/recorder.h \
	probes/profiler/record/sources.c probes/profiler/record/sources.h \
	probes/profiler/record/aggregate.c probes/profiler/record/aggregate.h \
	probes/profiler/record/window.c probes/profiler/record/window.h

lib_LTLIBRARIES += probes/libgrunning-probes.la
pkgconfig_DATA += probes/grunning-probes.pc
grunninginclude_HEADERS += probes/include/grunning/probes.h
EXTRA_DIST += probes/libgrunning-probes.map

probes_libgrunning_probes_la_SOURCES = \
	probes/profiler/record/attached.c \
	probes/profiler/record/profiler.c probes/profiler/record/profiler.h
probes_libgrunning_probes_la_CFLAGS = $(probes_libstages_la_CFLAGS)
probes_libgrunning_probes_la_LIBADD = probes/libstages.la libgrunning/libgrunning.la
probes_libgrunning_probes_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/probes/libgrunning-probes.map
EXTRA_probes_libgrunning_probes_la_DEPENDENCIES = probes/libgrunning-probes.map
