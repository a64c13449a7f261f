EXTRA_DIST += tests/adapters/installed.sh tests/adapters/tenants.h tests/adapters/tenants_fiber.cc \
	tests/adapters/tenants_st.c

if BUILD_TESTS
TESTS += tests/adapters/installed.sh

ADAPTER_TESTS_COMMON = tests/adapters/common.c tests/adapters/common.h tests/libgrunning/ledger/fixture.c
ADAPTER_TESTS_FLAGS = $(ADAPTERS_CPPFLAGS) -DGRUNNING_TESTING $(TESTS_CFLAGS) $(URCU_CFLAGS)

if BUILD_BOOST_FIBER
check_PROGRAMS += tests/adapters/fiber
TESTS += tests/adapters/fiber
tests_adapters_fiber_SOURCES = tests/adapters/fiber.cc $(ADAPTER_TESTS_COMMON)
tests_adapters_fiber_CPPFLAGS = $(ADAPTER_TESTS_FLAGS)
tests_adapters_fiber_LDADD = libgrunning/libgrunning-testing.la $(BOOST_FIBER_LIBS) $(TESTS_LIBS)
endif

if BUILD_ST
check_PROGRAMS += tests/adapters/st
TESTS += tests/adapters/st
tests_adapters_st_SOURCES = tests/adapters/st.c tests/adapters/st_leaks.h adapters/st/st.c \
	$(ADAPTER_TESTS_COMMON)
tests_adapters_st_CPPFLAGS = $(ADAPTER_TESTS_FLAGS) $(ST_CFLAGS)
tests_adapters_st_LDFLAGS = -Wl,--wrap=st_thread_create
tests_adapters_st_LDADD = libgrunning/libgrunning-testing.la $(ST_LIBS) $(TESTS_LIBS)
endif
endif
