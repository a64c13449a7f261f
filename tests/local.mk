SCRATCH = tests/scratch.c tests/scratch.h

include tests/ledger/local.mk
include tests/report/local.mk
include tests/sql/local.mk
include tests/runtime/local.mk
include tests/gdb/local.mk
include tests/sampler/local.mk
include tests/alloc/local.mk
include tests/adapters/local.mk
include tests/signals/local.mk
include tests/trace/local.mk
include tests/install/local.mk
include tests/export/local.mk
include tests/memory/local.mk

EXTRA_DIST += tests/leaks.supp
EXTRA_DIST += tests/coverage.h

# In a build of its own, below this one.
.PHONY: coverage
coverage:
	$(top_srcdir)/scripts/coverage coverage
