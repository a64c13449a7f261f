EXTRA_DIST += tests/probes/profiler/export/continuous.py tests/probes/profiler/export/otlp.proto tests/probes/profiler/export/pprof.proto \
	tests/probes/profiler/export/soak.py tests/probes/profiler/export/store.py

.PHONY: soak-export

if BUILD_PROBES
if BUILD_TESTS
check_PROGRAMS += tests/probes/profiler/export/export tests/probes/profiler/export/host
TESTS += tests/probes/profiler/export/export tests/probes/profiler/export/continuous.py
tests_probes_profiler_export_export_SOURCES = $(SCRATCH) \
	probes/profiler/record/profiler.c \
	tests/probes/profiler/export/pipeline.c \
	tests/probes/profiler/export/sender.c \
	tests/probes/profiler/export/trim.c \
	tests/probes/profiler/export/windows.c \
	tests/probes/profiler/sample/fixture.c
tests_probes_profiler_export_export_CPPFLAGS = $(tests_probes_profiler_sample_sampler_CPPFLAGS)
tests_probes_profiler_export_export_LDFLAGS = -Wl,--wrap=profile_create -Wl,--wrap=pprof_encode
tests_probes_profiler_export_export_LDADD = probes/libstages.la libgrunning/libgrunning.la $(TESTS_LIBS)

tests_probes_profiler_export_host_SOURCES = tests/probes/profiler/export/host.c
tests_probes_profiler_export_host_LDADD = probes/libgrunning-probes.la runtime/libgrunning-rt.la \
	libgrunning/libgrunning.la
tests_probes_profiler_export_host_LDFLAGS = -no-install
EXTRA_tests_probes_profiler_export_host_DEPENDENCIES = grunning probes/preload.la probes/libgrunning-alloc.la \
	tests/probes/profiler/sample/subjects/green

soak-export: tests/probes/profiler/export/host
	$(top_srcdir)/tests/probes/profiler/export/soak.py
endif
endif
