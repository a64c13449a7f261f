# The tests build their own subjects: how those are built is what is tested.
EXTRA_DIST += tests/probes/stacks/subjects

if BUILD_PROBES
if BUILD_TESTS
check_PROGRAMS += tests/probes/stacks/stacks
TESTS += tests/probes/stacks/stacks
tests_probes_stacks_stacks_SOURCES = $(SCRATCH) \
	tests/probes/profiler/sample/fixture.c \
	tests/probes/stacks/allocators.c \
	tests/probes/stacks/code.c \
	tests/probes/stacks/fixture.h \
	tests/probes/stacks/formats.c \
	tests/probes/stacks/generated.c \
	tests/probes/stacks/languages.c
tests_probes_stacks_stacks_CPPFLAGS = $(tests_probes_profiler_sample_sampler_CPPFLAGS)
tests_probes_stacks_stacks_LDADD = $(tests_probes_profiler_sample_sampler_LDADD)
endif
endif
