if BUILD_TESTS
check_PROGRAMS += tests/gdb/gdb tests/gdb/debuggee
TESTS += tests/gdb/gdb
tests_gdb_gdb_SOURCES = tests/gdb/gdb.c
tests_gdb_gdb_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) \
	-DGDB_SCRIPT='"$(abs_top_srcdir)/scripts/grunning-gdb.py"' \
	-DDEBUGGEE='"$(abs_top_builddir)/tests/gdb/debuggee"'
tests_gdb_gdb_LDADD = $(TESTS_LIBS)

# gdb needs the program itself, not libtool's wrapper.
tests_gdb_debuggee_SOURCES = tests/gdb/debuggee.c
tests_gdb_debuggee_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_gdb_debuggee_LDFLAGS = -no-install
endif
