EXTRA_DIST += tests/adapters/asio/programs.sh

if BUILD_TESTS
TESTS += tests/adapters/asio/programs.sh

if BUILD_ASIO
check_PROGRAMS += tests/adapters/asio/executor tests/adapters/asio/tenants
TESTS += tests/adapters/asio/executor
tests_adapters_asio_executor_SOURCES = tests/adapters/asio/executor.cc \
	tests/libgrunning/ledger/fixture.c
tests_adapters_asio_executor_CPPFLAGS = $(ADAPTER_TESTS_FLAGS)
tests_adapters_asio_executor_CXXFLAGS = $(ASIO_CXXFLAGS)
tests_adapters_asio_executor_LDADD = libgrunning/libgrunning-testing.la $(TESTS_LIBS)

tests_adapters_asio_tenants_SOURCES = tests/adapters/asio/tenants.cc
tests_adapters_asio_tenants_CPPFLAGS = $(ADAPTERS_CPPFLAGS)
tests_adapters_asio_tenants_CXXFLAGS = $(ASIO_CXXFLAGS)
tests_adapters_asio_tenants_LDADD = libgrunning/libgrunning.la
tests_adapters_asio_tenants_LDFLAGS = -no-install
endif
endif
