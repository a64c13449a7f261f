lib_LTLIBRARIES += probes/libgrunning-alloc.la
pkgconfig_DATA += probes/grunning-alloc.pc
grunninginclude_HEADERS += probes/include/grunning/alloc.h
EXTRA_DIST += probes/libgrunning-alloc.map

# Only ever shared, since it finds the next malloc through the dynamic linker.
probes_libgrunning_alloc_la_SOURCES = \
	probes/profiler/alloc/allocation.h \
	probes/profiler/alloc/rate_controller.c probes/profiler/alloc/rate_controller.h \
	probes/profiler/alloc/live.c probes/profiler/alloc/live.h \
	probes/profiler/alloc/extensions.c \
	probes/profiler/alloc/malloc.c \
	probes/profiler/alloc/byte_sampler.h \
	probes/profiler/alloc/interface.h \
	probes/profiler/alloc/random.h \
	probes/profiler/alloc/sampler.c probes/profiler/alloc/sampler.h
# Every sample's stack starts in this library, whichever way it is unwound. And operator new throws
# through it.
probes_libgrunning_alloc_la_CFLAGS = $(LIBRARY_CFLAGS) -fno-omit-frame-pointer -fexceptions
probes_libgrunning_alloc_la_LIBTOOLFLAGS = --tag=disable-static
probes_libgrunning_alloc_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/probes/libgrunning-alloc.map
EXTRA_probes_libgrunning_alloc_la_DEPENDENCIES = probes/libgrunning-alloc.map

# Like the preload, it is loaded into programs that have no sanitizer runtime.
$(probes_libgrunning_alloc_la_OBJECTS): override CFLAGS += -fno-sanitize=all
probes_libgrunning_alloc_la_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --tag=disable-static \
	--mode=link $(CCLD) $(LIBRARY_CFLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) \
	$(probes_libgrunning_alloc_la_LDFLAGS) -o $@

probes_libstages_la_SOURCES += \
	probes/profiler/alloc/rate_controller.c \
	probes/profiler/alloc/live.c
