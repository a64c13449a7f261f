# What runs inside the sampled process. The preload is built from these too.
AGENT_FILES = \
	probes/profiler/agent/agent.c probes/profiler/agent/agent.h \
	probes/profiler/agent/capture.c probes/profiler/agent/capture.h \
	probes/profiler/agent/hooks.c probes/profiler/agent/hooks.h \
	probes/profiler/agent/ring.c probes/profiler/agent/ring.h \
	probes/profiler/agent/sample.h \
	probes/profiler/agent/session.c probes/profiler/agent/session.h \
	probes/profiler/agent/signal_stack.c probes/profiler/agent/signal_stack.h \
	probes/profiler/agent/threads.h \
	probes/profiler/agent/timers.c probes/profiler/agent/timers.h \
	probes/profiler/agent/waits.c probes/profiler/agent/waits.h

pkglib_LTLIBRARIES = probes/preload.la
probes_preload_la_SOURCES = $(AGENT_FILES) \
	probes/profiler/agent/client.c probes/profiler/agent/client.h \
	probes/profiler/agent/interpose.c probes/profiler/agent/interpose.h \
	probes/profiler/agent/preload.c \
	probes/profiler/agent/protocol.h
probes_preload_la_CFLAGS = $(LIBRARY_CFLAGS) $(URCU_CFLAGS)
probes_preload_la_LIBTOOLFLAGS = --tag=disable-static
probes_preload_la_LDFLAGS = -module -avoid-version -Wl,-z,now -Wl,-z,nodelete

# It is loaded into programs that have no sanitizer runtime, whatever this build was given.
$(probes_preload_la_OBJECTS): override CFLAGS += -fno-sanitize=all
probes_preload_la_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC $(probes_preload_la_LIBTOOLFLAGS) \
	--mode=link $(CCLD) $(probes_preload_la_CFLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) \
	$(probes_preload_la_LDFLAGS) -o $@
