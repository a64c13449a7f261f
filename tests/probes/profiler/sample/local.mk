if BUILD_PROBES
# The benchmarks record this one too.
bench_binaries += tests/probes/profiler/sample/subjects/green
tests_probes_profiler_sample_subjects_green_SOURCES = tests/probes/profiler/sample/subjects/green.c
tests_probes_profiler_sample_subjects_green_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_probes_profiler_sample_subjects_green_LDFLAGS = -no-install

if BUILD_TESTS
check_PROGRAMS += tests/probes/profiler/sample/sampler
TESTS += tests/probes/profiler/sample/sampler
tests_probes_profiler_sample_sampler_SOURCES = $(SCRATCH) \
	tests/probes/profiler/sample/api.c \
	tests/probes/profiler/sample/command.c \
	tests/probes/profiler/sample/expressions.c \
	tests/probes/profiler/sample/fixture.c tests/probes/profiler/sample/fixture.h \
	tests/probes/profiler/sample/green.c \
	tests/probes/profiler/sample/hosts.c \
	tests/probes/profiler/sample/losses.c \
	tests/probes/profiler/sample/programs.c \
	tests/probes/profiler/sample/stages.c \
	tests/probes/profiler/sample/symbols.c \
	tests/probes/profiler/sample/waits.c
tests_probes_profiler_sample_sampler_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) $(PROBES_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"'
tests_probes_profiler_sample_sampler_LDADD = probes/libgrunning-probes.la probes/libstages.la \
	runtime/libgrunning-rt.la libgrunning/libgrunning.la $(TESTS_LIBS) -lm
EXTRA_tests_probes_profiler_sample_sampler_DEPENDENCIES = $(sampler_subjects)
endif
endif

# How the other subjects are built is part of what is tested, so they ignore CFLAGS.
subjects = tests/probes/profiler/sample/subjects
sampler_subjects = $(subjects)/embedded $(subjects)/embedded-static $(subjects)/first.so \
	$(subjects)/green $(subjects)/plain $(subjects)/plain-framed $(subjects)/plain-shifted \
	$(subjects)/plain-static $(subjects)/second.so $(subjects)/fragile
EXTRA_DIST += $(subjects)/embedded.c $(subjects)/library.c $(subjects)/plain.c $(subjects)/subject.h
EXTRA_DIST += $(subjects)/fragile.c $(subjects)/spin.go tests/probes/profiler/sample/soak
CLEANFILES += $(sampler_subjects)

BUILD_SUBJECT = $(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -I. $(AM_CPPFLAGS) $(AM_CFLAGS) -O2 -g \
	-fomit-frame-pointer -o $@ $(filter %.c,$^) $(SUBJECT_FLAGS_$(subst -,_,$(@F)))
SUBJECT_FLAGS_embedded = $(URCU_CFLAGS) $(URCU_LIBS) -Wl,-z,now
SUBJECT_FLAGS_embedded_static = -static $(URCU_CFLAGS) $(URCU_LIBS) -lurcu-common
SUBJECT_FLAGS_first.so = -shared -fPIC -Wl,--build-id -DENTRY=first
SUBJECT_FLAGS_second.so = -shared -fPIC -Wl,--build-id -DENTRY=second
SUBJECT_FLAGS_plain_framed = -fno-omit-frame-pointer
SUBJECT_FLAGS_plain_shifted = -fPIE -pie -Wl,--section-start=.text=0x345000
SUBJECT_FLAGS_plain_static = -static -DNO_DLOPEN

$(subjects)/plain $(subjects)/plain-framed $(subjects)/plain-shifted $(subjects)/plain-static: \
		$(subjects)/plain.c $(subjects)/subject.h
	$(BUILD_SUBJECT)

$(subjects)/first.so $(subjects)/second.so: $(subjects)/library.c $(subjects)/subject.h
	$(BUILD_SUBJECT)

$(subjects)/embedded $(subjects)/embedded-static: $(subjects)/embedded.c $(subjects)/subject.h \
		$(libgrunning_libgrunning_la_SOURCES)
	$(BUILD_SUBJECT)

$(subjects)/fragile: $(subjects)/fragile.c $(subjects)/subject.h
	$(BUILD_SUBJECT)

include tests/probes/stacks/local.mk
