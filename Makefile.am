# One make for the whole tree. Each folder lists its own targets in its local.mk.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(top_srcdir) \
	-I$(top_srcdir)/libgrunning/include -I$(top_srcdir)/runtime/include \
	-I$(top_srcdir)/probes/include $(URCU_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=gnu++17 -pthread $(WARNINGS)

# Calls between our libraries are on the path of every switch, so they skip the PLT. Binding at
# load time keeps the dynamic linker out of signal handlers and off small stacks.
LIBRARY_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables
# -version-info is CURRENT:REVISION:AGE, and the soname ends in CURRENT - AGE.
LIBRARY_LDFLAGS = -version-info 1:0:1 -no-undefined -Wl,-z,now -Wl,-z,nodelete

grunningincludedir = $(includedir)/grunning

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
grunninginclude_HEADERS =
pkgconfig_DATA =
dist_pkgdata_DATA =
noinst_DATA =
BUILT_SOURCES =
TESTS =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md LICENSE debian docs scripts
INSTALL_DATA_LOCAL =
UNINSTALL_LOCAL =

manual = $(wildcard $(top_srcdir)/docs/*.*)
manualdir = $(docdir)/docs
manual_DATA = $(manual)
dist_doc_DATA = NEWS.md README.md

include base/local.mk
include libgrunning/local.mk
include runtime/local.mk
include adapters/local.mk
include adapters/postgresql/local.mk
include probes/local.mk
include tools/local.mk
include stress/local.mk
include examples/local.mk
include bench/local.mk
include bindings/go/local.mk
include tests/local.mk
include abi/local.mk
include completion/local.mk
include man/local.mk

# What scripts/demo builds: its two commands, and every library that they can load.
demo-programs: $(BUILT_SOURCES) grunning$(EXEEXT) tools/grunning-sql$(EXEEXT) \
	$(lib_LTLIBRARIES) $(pkglib_LTLIBRARIES)

# Some folders are distributed whole, and Python leaves its caches in them.
dist-hook:
	find "$(distdir)" -name __pycache__ -prune -exec rm -rf {} +

.PHONY: demo-programs $(INSTALL_DATA_LOCAL) $(UNINSTALL_LOCAL)
install-data-local: $(INSTALL_DATA_LOCAL)
uninstall-local: $(UNINSTALL_LOCAL)
