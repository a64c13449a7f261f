# The profiler. Each stage adds its files to libstages, which libgrunning-probes, the command and
# the tests all link.

if BUILD_PROBES

noinst_LTLIBRARIES += probes/libstages.la
probes_libstages_la_SOURCES =
probes_libstages_la_CFLAGS = $(LIBRARY_CFLAGS) $(PROBES_CFLAGS) $(URCU_CFLAGS)
probes_libstages_la_LIBADD = $(ELF_LIBS) $(ZLIB_LIBS)

include probes/base/local.mk
include probes/target/local.mk
include probes/sample/local.mk
include probes/alloc/local.mk
include probes/preload/local.mk
include probes/unwind/local.mk
include probes/symbolize/local.mk
include probes/profile/local.mk
include probes/window/local.mk
include probes/export/local.mk
include probes/record/local.mk
include probes/cli/local.mk
include probes/report/local.mk
include probes/trace/local.mk
include probes/stacks/local.mk

endif
