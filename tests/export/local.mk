EXTRA_DIST += tests/export/continuous.py tests/export/otlp.proto tests/export/pprof.proto \
	tests/export/soak.py tests/export/store.py

.PHONY: soak-export

if BUILD_PROBES
if BUILD_TESTS
check_PROGRAMS += tests/export/export tests/export/host
TESTS += tests/export/export tests/export/continuous.py
tests_export_export_SOURCES = $(SCRATCH) \
	probes/record/profiler.c \
	tests/export/cycle.c \
	tests/export/sender.c \
	tests/export/trim.c \
	tests/export/windows.c \
	tests/sampler/fixture.c
tests_export_export_CPPFLAGS = $(tests_sampler_sampler_CPPFLAGS)
tests_export_export_LDFLAGS = -Wl,--wrap=profile_create -Wl,--wrap=pprof_encode
tests_export_export_LDADD = probes/libstages.la libgrunning/libgrunning.la $(TESTS_LIBS)

tests_export_host_SOURCES = tests/export/host.c
tests_export_host_LDADD = probes/libgrunning-probes.la runtime/libgrunning-rt.la \
	libgrunning/libgrunning.la
tests_export_host_LDFLAGS = -no-install
EXTRA_tests_export_host_DEPENDENCIES = grunning probes/preload.la probes/libgrunning-alloc.la \
	tests/sampler/subjects/green

soak-export: tests/export/host
	$(top_srcdir)/tests/export/soak.py
endif
endif
