if BUILD_TESTS
check_PROGRAMS += tests/libgrunning/ledger/ledger
TESTS += tests/libgrunning/ledger/ledger
tests_libgrunning_ledger_ledger_SOURCES = \
	tests/libgrunning/ledger/accounts.c \
	tests/libgrunning/ledger/states.c \
	tests/libgrunning/ledger/budgets.c \
	tests/libgrunning/ledger/clocks.c \
	tests/libgrunning/ledger/embed.c \
	tests/libgrunning/ledger/fixture.c tests/libgrunning/ledger/fixture.h \
	tests/libgrunning/ledger/headers.cc \
	tests/libgrunning/ledger/machine.h \
	tests/libgrunning/ledger/observers.c \
	tests/libgrunning/ledger/plain.c \
	tests/libgrunning/ledger/races.c \
	tests/libgrunning/ledger/real.c \
	tests/libgrunning/ledger/safety.c \
	tests/libgrunning/ledger/waits.c \
	tests/libgrunning/ledger/stopwatches.c
tests_libgrunning_ledger_ledger_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS)
tests_libgrunning_ledger_ledger_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS)

forks_with_urcu = tests/libgrunning/ledger/own-urcu-calls tests/libgrunning/ledger/no-urcu-calls
check_PROGRAMS += $(forks_with_urcu)
TESTS += $(forks_with_urcu)
tests_libgrunning_ledger_own_urcu_calls_SOURCES = tests/libgrunning/ledger/forks_with_urcu.c
tests_libgrunning_ledger_own_urcu_calls_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS) -DOWN_CALLS
tests_libgrunning_ledger_own_urcu_calls_LDADD = libgrunning/libgrunning.la $(URCU_LIBS) $(TESTS_LIBS)
tests_libgrunning_ledger_no_urcu_calls_SOURCES = tests/libgrunning/ledger/forks_with_urcu.c
tests_libgrunning_ledger_no_urcu_calls_CPPFLAGS = $(AM_CPPFLAGS) $(TESTS_CFLAGS)
tests_libgrunning_ledger_no_urcu_calls_LDADD = $(tests_libgrunning_ledger_own_urcu_calls_LDADD)
endif
