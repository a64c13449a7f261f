if BUILD_PROBES
if BUILD_TESTS
check_PROGRAMS += tests/probes/profiler/alloc/alloc tests/probes/profiler/alloc/subjects/green
TESTS += tests/probes/profiler/alloc/alloc
tests_probes_profiler_alloc_alloc_SOURCES = $(SCRATCH) tests/probes/profiler/alloc/parts.c tests/probes/profiler/alloc/recorded.c tests/probes/profiler/sample/fixture.c
tests_probes_profiler_alloc_alloc_CPPFLAGS = $(tests_probes_profiler_sample_sampler_CPPFLAGS)
tests_probes_profiler_alloc_alloc_LDADD = $(tests_probes_profiler_sample_sampler_LDADD)
EXTRA_tests_probes_profiler_alloc_alloc_DEPENDENCIES = $(alloc_subjects)

tests_probes_profiler_alloc_subjects_green_SOURCES = tests/probes/profiler/alloc/subjects/green.c
tests_probes_profiler_alloc_subjects_green_LDADD = probes/libgrunning-alloc.la probes/libgrunning-probes.la \
	runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_probes_profiler_alloc_subjects_green_LDFLAGS = -no-install
endif
endif

EXTRA_DIST += tests/probes/profiler/alloc/subjects/plain.c
alloc_subjects = tests/probes/profiler/alloc/subjects/plain tests/probes/profiler/alloc/subjects/own-malloc
CLEANFILES += $(alloc_subjects)
SUBJECT_FLAGS_own_malloc = -DOWN_MALLOC

$(alloc_subjects): tests/probes/profiler/alloc/subjects/plain.c $(subjects)/subject.h
	$(BUILD_SUBJECT)
