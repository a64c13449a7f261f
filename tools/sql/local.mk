EXTRA_DIST += tools/sql/demo

if BUILD_SQL
bin_PROGRAMS += tools/grunning-sql
tools_grunning_sql_SOURCES = \
	tools/sql/connection.c tools/sql/connection.h \
	tools/sql/database.c \
	tools/sql/executor.c \
	tools/sql/main.c \
	tools/sql/report.c \
	tools/sql/source.c \
	tools/sql/split.c \
	tools/sql/text.c tools/sql/text.h \
	tools/sql/workload.c tools/sql/workload.h
tools_grunning_sql_CFLAGS = $(AM_CFLAGS) $(SQL_CFLAGS)
tools_grunning_sql_LDADD = \
	runtime/libgrunning-rt.la libgrunning/libgrunning.la base/libbase.la $(SQL_LIBS)
endif
