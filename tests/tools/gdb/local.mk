if BUILD_TESTS
check_PROGRAMS += tests/tools/gdb/gdb tests/tools/gdb/debuggee
TESTS += tests/tools/gdb/gdb
tests_tools_gdb_gdb_SOURCES = tests/tools/gdb/gdb.c
tests_tools_gdb_gdb_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) \
	-DGDB_SCRIPT='"$(abs_top_srcdir)/tools/gdb/grunning-gdb.py"' \
	-DDEBUGGEE='"$(abs_top_builddir)/tests/tools/gdb/debuggee"'
tests_tools_gdb_gdb_LDADD = $(TESTS_LIBS)

# gdb needs the program itself, not libtool's wrapper.
tests_tools_gdb_debuggee_SOURCES = tests/tools/gdb/debuggee.c
tests_tools_gdb_debuggee_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la
tests_tools_gdb_debuggee_LDFLAGS = -no-install
endif
