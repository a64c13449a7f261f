if BUILD_TESTS
if BUILD_SQL
check_PROGRAMS += tests/tools/sql/sql
TESTS += tests/tools/sql/sql
tests_tools_sql_sql_SOURCES = $(SCRATCH) \
	tests/tools/sql/billing.c \
	tests/tools/sql/command.c \
	tests/tools/sql/control.c \
	tests/tools/sql/databases.c \
	tests/tools/sql/fixture.c tests/tools/sql/fixture.h \
	tests/tools/sql/samples.c \
	tests/tools/sql/scripts.c
tests_tools_sql_sql_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) $(SQL_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"'
tests_tools_sql_sql_LDADD = $(TESTS_LIBS) $(SQL_LIBS)
endif
endif
