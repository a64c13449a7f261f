# What runs inside the sampled process. The preload is built from these too.
AGENT_FILES = \
	probes/sample/agent.c probes/sample/agent.h \
	probes/sample/capture.c probes/sample/capture.h \
	probes/sample/report.c probes/sample/report.h \
	probes/sample/ring.c probes/sample/ring.h \
	probes/sample/sample.h \
	probes/sample/threads.h \
	probes/sample/timers.c probes/sample/timers.h \
	probes/sample/waits.c probes/sample/waits.h

probes_libstages_la_SOURCES += $(AGENT_FILES) \
	probes/sample/bpf.c probes/sample/bpf.h \
	probes/sample/bpf_settings.h \
	probes/sample/check.c probes/sample/check.h \
	probes/sample/counters.c probes/sample/counters.h \
	probes/sample/event.c probes/sample/event.h \
	probes/sample/feed.c probes/sample/feed.h
probes_libstages_la_LIBADD += $(BPF_LIBS) $(PFM_LIBS)

EXTRA_DIST += probes/sample/sampler.bpf.c
CLEANFILES += probes/sample/sampler.bpf.o

# -g gives the type information by which libbpf fits the program to the running kernel.
probes/sample/sampler.bpf.o: probes/sample/sampler.bpf.c probes/sample/sample.h \
		probes/sample/bpf_settings.h probes/unwind/registers.h
	$(AM_V_GEN)$(MKDIR_P) probes/sample && $(BPF_CC) -target bpf -O2 -g -Wall \
		-DBPF_FOR_$(host_cpu) -I$(top_srcdir) $(PROBES_CFLAGS) \
		-idirafter /usr/include/$(host_cpu)-linux-gnu \
		-c $(top_srcdir)/probes/sample/sampler.bpf.c -o $@

# Through a variable, or automake would take this for the object's whole rule.
BPF_LOADER = probes/sample/libstages_la-bpf.lo
$(BPF_LOADER): probes/sample/sampler.bpf.o
