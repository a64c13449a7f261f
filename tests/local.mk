include tests/ledger/local.mk
