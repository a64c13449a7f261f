if BUILD_TESTS
if BUILD_PROBES
check_PROGRAMS += tests/tools/grunning/report tests/tools/grunning/subject tests/tools/grunning/subject-static
TESTS += tests/tools/grunning/report
EXTRA_DIST += tests/tools/grunning/browser.js tests/tools/grunning/drivers.js \
	tests/tools/grunning/profiled.go tests/tools/grunning/tsconfig.json

tests_tools_grunning_report_SOURCES = $(SCRATCH) \
	tests/tools/grunning/attach.c \
	tests/tools/grunning/command.c \
	tests/tools/grunning/fixture.c tests/tools/grunning/fixture.h \
	tests/tools/grunning/flame.c \
	tests/tools/grunning/folders.c \
	tests/tools/grunning/format.c \
	tests/tools/grunning/go.c \
	tests/tools/grunning/live.c \
	tests/tools/grunning/paths.c \
	tests/tools/grunning/questions.c \
	tests/tools/grunning/reports.c
tests_tools_grunning_report_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) $(PROBES_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"'
tests_tools_grunning_report_LDADD = probes/libstages.la libgrunning/libgrunning.la \
	$(TESTS_LIBS) $(JANSSON_LIBS)

tests_tools_grunning_subject_SOURCES = tests/tools/grunning/subject.c
tests_tools_grunning_subject_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_tools_grunning_subject_LDFLAGS = -no-install

check_PROGRAMS += tests/tools/grunning/decoy tests/tools/grunning/server
tests_tools_grunning_decoy_SOURCES = tests/tools/grunning/decoy.c
EXTRA_DIST += tests/tools/grunning/incidents
tests_tools_grunning_server_SOURCES = tests/tools/grunning/server.c
tests_tools_grunning_server_LDADD = $(tests_tools_grunning_subject_LDADD)
tests_tools_grunning_server_LDFLAGS = -no-install

check_PROGRAMS += tests/tools/grunning/attach-host
tests_tools_grunning_attach_host_SOURCES = tests/tools/grunning/attach_host.c
tests_tools_grunning_attach_host_LDADD = probes/libgrunning-trace.la $(tests_tools_grunning_subject_LDADD)
tests_tools_grunning_attach_host_LDFLAGS = -no-install

# Our two libraries are linked in; the system's are not.
tests_tools_grunning_subject_static_SOURCES = $(tests_tools_grunning_subject_SOURCES)
tests_tools_grunning_subject_static_LDADD = runtime/libgrunning-rt-testing.la \
	libgrunning/libgrunning-testing.la
endif
endif
