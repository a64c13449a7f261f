if BUILD_TESTS
if BUILD_SQL
check_PROGRAMS += tests/sql/sql
TESTS += tests/sql/sql
tests_sql_sql_SOURCES = $(SCRATCH) \
	tests/sql/billing.c \
	tests/sql/command.c \
	tests/sql/control.c \
	tests/sql/databases.c \
	tests/sql/fixture.c tests/sql/fixture.h \
	tests/sql/samples.c \
	tests/sql/scripts.c
tests_sql_sql_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) $(SQL_CFLAGS) \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"'
tests_sql_sql_LDADD = $(TESTS_LIBS) $(SQL_LIBS)
endif
endif
