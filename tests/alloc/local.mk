if BUILD_PROBES
if BUILD_TESTS
check_PROGRAMS += tests/alloc/alloc tests/alloc/subjects/green
TESTS += tests/alloc/alloc
tests_alloc_alloc_SOURCES = $(SCRATCH) tests/alloc/parts.c tests/alloc/recorded.c tests/sampler/fixture.c
tests_alloc_alloc_CPPFLAGS = $(tests_sampler_sampler_CPPFLAGS)
tests_alloc_alloc_LDADD = $(tests_sampler_sampler_LDADD)
EXTRA_tests_alloc_alloc_DEPENDENCIES = $(alloc_subjects)

tests_alloc_subjects_green_SOURCES = tests/alloc/subjects/green.c
tests_alloc_subjects_green_LDADD = probes/libgrunning-alloc.la probes/libgrunning-probes.la \
	runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_alloc_subjects_green_LDFLAGS = -no-install
endif
endif

EXTRA_DIST += tests/alloc/subjects/plain.c
alloc_subjects = tests/alloc/subjects/plain tests/alloc/subjects/own-malloc
CLEANFILES += $(alloc_subjects)
SUBJECT_FLAGS_own_malloc = -DOWN_MALLOC

$(alloc_subjects): tests/alloc/subjects/plain.c $(subjects)/subject.h
	$(BUILD_SUBJECT)
