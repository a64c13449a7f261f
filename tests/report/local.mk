if BUILD_TESTS
if BUILD_PROBES
check_PROGRAMS += tests/report/report tests/report/subject tests/report/subject-static
TESTS += tests/report/report
EXTRA_DIST += tests/report/browser.js tests/report/profiled.go tests/report/tsconfig.json

tests_report_report_SOURCES = $(SCRATCH) \
	tests/report/command.c \
	tests/report/fixture.c tests/report/fixture.h \
	tests/report/format.c \
	tests/report/go.c \
	tests/report/live.c \
	tests/report/reports.c
tests_report_report_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) $(PROBES_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"'
tests_report_report_LDADD = probes/libstages.la libgrunning/libgrunning.la \
	$(TESTS_LIBS) $(JANSSON_LIBS)

tests_report_subject_SOURCES = tests/report/subject.c
tests_report_subject_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_report_subject_LDFLAGS = -no-install

# Our two libraries are linked in; the system's are not.
tests_report_subject_static_SOURCES = $(tests_report_subject_SOURCES)
tests_report_subject_static_LDADD = runtime/libgrunning-rt-testing.la \
	libgrunning/libgrunning-testing.la
endif
endif
