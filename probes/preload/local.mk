pkglib_LTLIBRARIES = probes/preload.la
probes_preload_la_SOURCES = $(AGENT_FILES) \
	probes/preload/preload.c probes/preload/preload.h \
	probes/preload/protocol.h \
	probes/preload/signals.c
probes_preload_la_CFLAGS = $(LIBRARY_CFLAGS) $(URCU_CFLAGS)
probes_preload_la_LIBTOOLFLAGS = --tag=disable-static
probes_preload_la_LDFLAGS = -module -avoid-version -Wl,-z,now -Wl,-z,nodelete

# It is loaded into programs that have no sanitizer runtime, whatever this build was given.
$(probes_preload_la_OBJECTS): override CFLAGS += -fno-sanitize=all
probes_preload_la_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC $(probes_preload_la_LIBTOOLFLAGS) \
	--mode=link $(CCLD) $(probes_preload_la_CFLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) \
	$(probes_preload_la_LDFLAGS) -o $@
