if BUILD_TESTS
check_PROGRAMS += tests/libgrunning/cxx/handles
TESTS += tests/libgrunning/cxx/handles
tests_libgrunning_cxx_handles_SOURCES = tests/libgrunning/cxx/handles.cc \
	tests/libgrunning/ledger/fixture.c
tests_libgrunning_cxx_handles_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS) $(URCU_CFLAGS)
tests_libgrunning_cxx_handles_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS)
endif
