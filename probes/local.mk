# The profiler. Each stage adds its files to libstages, which libgrunning-probes, the command and
# the tests all link.

if BUILD_PROBES

noinst_LTLIBRARIES += probes/libstages.la
probes_libstages_la_SOURCES =
probes_libstages_la_CFLAGS = $(LIBRARY_CFLAGS) $(PROBES_CFLAGS) $(URCU_CFLAGS)
probes_libstages_la_LIBADD = base/libbase.la $(ELF_LIBS) $(ZLIB_LIBS)

include probes/stacks/unwind/local.mk
include probes/stacks/symbolize/local.mk
include probes/inspect/local.mk
include probes/profiler/local.mk
include probes/trace/local.mk

endif
