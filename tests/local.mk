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

# Installing makes libtool link the libraries again, in place, so no other test may run meanwhile.
# The name is in a variable, or automake would take this for the whole rule.
installing_log = tests/adapters/installed.sh.log
$(installing_log): | $(filter-out $(installing_log),$(TEST_LOGS))
