if BUILD_TESTS
check_PROGRAMS += tests/libgrunning/control/control
TESTS += tests/libgrunning/control/control
tests_libgrunning_control_control_SOURCES = \
	tests/libgrunning/control/elastic.c \
	tests/libgrunning/control/guarantees.c \
	tests/libgrunning/control/queue.c \
	tests/libgrunning/control/runqueue.c \
	tests/libgrunning/control/settings.h \
	tests/libgrunning/control/stops.c \
	tests/libgrunning/ledger/fixture.c
tests_libgrunning_control_control_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS)
tests_libgrunning_control_control_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS)
endif
