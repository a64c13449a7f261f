if BUILD_TESTS
check_PROGRAMS += tests/ledger/ledger
TESTS += tests/ledger/ledger
tests_ledger_ledger_SOURCES = \
	tests/ledger/accounts.c \
	tests/ledger/books.c \
	tests/ledger/budgets.c \
	tests/ledger/clocks.c \
	tests/ledger/embed.c \
	tests/ledger/fixture.c tests/ledger/fixture.h \
	tests/ledger/headers.cc \
	tests/ledger/observers.c \
	tests/ledger/real.c \
	tests/ledger/stopwatches.c
tests_ledger_ledger_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS)
tests_ledger_ledger_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS)
endif
