EXAMPLES_LIBS = runtime/libgrunning-rt.la libgrunning/libgrunning.la

noinst_PROGRAMS += examples/hello
examples_hello_SOURCES = examples/hello.c
examples_hello_LDADD = $(EXAMPLES_LIBS)

EXTRA_DIST += examples/sql/demo

if BUILD_SQL
bin_PROGRAMS += examples/grunning-sql
examples_grunning_sql_SOURCES = \
	examples/sql/connection.c examples/sql/connection.h \
	examples/sql/database.c examples/sql/database.h \
	examples/sql/executor.c examples/sql/executor.h \
	examples/sql/limit.c examples/sql/limit.h \
	examples/sql/main.c \
	examples/sql/report.c examples/sql/report.h \
	examples/sql/report_json.c \
	examples/sql/source.c examples/sql/source.h \
	examples/sql/split.c examples/sql/split.h \
	examples/sql/text.c examples/sql/text.h \
	examples/sql/workload.c examples/sql/workload.h
examples_grunning_sql_CFLAGS = $(AM_CFLAGS) $(SQL_CFLAGS)
examples_grunning_sql_LDADD = $(EXAMPLES_LIBS) $(SQL_LIBS)
endif

noinst_PROGRAMS += examples/ucontext
examples_ucontext_SOURCES = examples/ucontext.c
examples_ucontext_LDADD = libgrunning/libgrunning.la

include examples/rebalance/local.mk
