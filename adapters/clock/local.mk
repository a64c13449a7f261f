# Only ever preloaded, so it has no version in its name, no header and no static form.
lib_LTLIBRARIES += adapters/libgrunning-clock.la
adapters_libgrunning_clock_la_SOURCES = adapters/clock/clock.c
adapters_libgrunning_clock_la_CFLAGS = $(LIBRARY_CFLAGS)
adapters_libgrunning_clock_la_LIBADD = libgrunning/libgrunning.la
adapters_libgrunning_clock_la_LIBTOOLFLAGS = --tag=disable-static

# $ORIGIN finds libgrunning under any prefix, with nothing set but LD_PRELOAD.
adapters_libgrunning_clock_la_LDFLAGS = -avoid-version -Wl,-z,now -Wl,-z,nodelete \
	-Wl,-rpath,'$$ORIGIN'
