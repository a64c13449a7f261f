SCRATCH = tests/scratch.c tests/scratch.h

include tests/libgrunning/ledger/local.mk
include tests/libgrunning/control/local.mk
include tests/tools/grunning/local.mk
include tests/tools/sql/local.mk
include tests/runtime/local.mk
include tests/tools/gdb/local.mk
include tests/probes/profiler/sample/local.mk
include tests/probes/profiler/alloc/local.mk
include tests/adapters/local.mk
include tests/adapters/clock/local.mk
include tests/adapters/postgresql/local.mk
include tests/adapters/asio/local.mk
include tests/bindings/local.mk
include tests/libgrunning/cxx/local.mk
include tests/libgrunning/metrics/local.mk
include tests/probes/trace/local.mk
include tests/install/local.mk
include tests/probes/profiler/export/local.mk
include tests/examples/local.mk
include tests/memory/local.mk

EXTRA_DIST += tests/leaks.supp
EXTRA_DIST += tests/coverage.h
EXTRA_DIST += tests/compat/check.py tests/compat/run tests/compat/subject.c

# In a build of its own, below this one.
.PHONY: coverage
coverage:
	$(top_srcdir)/scripts/coverage coverage

# Installing makes libtool link the libraries again, in place, so no other test may run meanwhile.
# The name is in a variable, or automake would take this for the whole rule.
installing_log = tests/adapters/installed.sh.log
$(installing_log): | $(filter-out $(installing_log),$(TEST_LOGS))
