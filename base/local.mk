# Most of base/ is headers. The rest is linked into the probes and the tools.

noinst_HEADERS = $(wildcard $(top_srcdir)/base/*.h)

noinst_LTLIBRARIES += base/libbase.la
base_libbase_la_SOURCES = base/intern.c base/output.c base/text.c
base_libbase_la_CFLAGS = $(LIBRARY_CFLAGS)
