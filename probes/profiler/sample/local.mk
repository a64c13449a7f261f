probes_libstages_la_SOURCES += $(AGENT_FILES) \
	probes/profiler/sample/bpf.c probes/profiler/sample/bpf.h \
	probes/profiler/sample/bpf_settings.h \
	probes/profiler/sample/check.c probes/profiler/sample/check.h \
	probes/profiler/sample/event.c probes/profiler/sample/event.h \
	probes/profiler/sample/perf_stream.c probes/profiler/sample/perf_stream.h
probes_libstages_la_LIBADD += $(BPF_LIBS) $(PFM_LIBS)

EXTRA_DIST += probes/profiler/sample/sampler.bpf.c
CLEANFILES += probes/profiler/sample/sampler.bpf.o

# -g gives the type information by which libbpf fits the program to the running kernel.
probes/profiler/sample/sampler.bpf.o: probes/profiler/sample/sampler.bpf.c probes/profiler/agent/sample.h \
		probes/profiler/sample/bpf_settings.h probes/stacks/unwind/registers.h
	$(AM_V_GEN)$(MKDIR_P) probes/profiler/sample && $(BPF_CC) -target bpf -O2 -g -Wall \
		-DBPF_FOR_$(host_cpu) -I$(top_srcdir) $(PROBES_CFLAGS) \
		-idirafter /usr/include/$(host_cpu)-linux-gnu \
		-c $(top_srcdir)/probes/profiler/sample/sampler.bpf.c -o $@

# Through a variable, or automake would take this for the object's whole rule.
BPF_LOADER = probes/profiler/sample/libstages_la-bpf.lo
$(BPF_LOADER): probes/profiler/sample/sampler.bpf.o
