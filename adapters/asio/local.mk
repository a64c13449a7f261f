if BUILD_ASIO
pkgconfig_DATA += adapters/asio/grunning-asio.pc
grunninginclude_HEADERS += adapters/include/grunning/asio.hpp

# Asio 1.22 does not find out for itself that clang 14 has coroutines.
ASIO_CXXFLAGS = $(AM_CXXFLAGS) -std=gnu++20 -DASIO_HAS_CO_AWAIT -DASIO_HAS_STD_COROUTINE

check_PROGRAMS += adapters/asio/example
adapters_asio_example_SOURCES = adapters/asio/example.cc
adapters_asio_example_CPPFLAGS = $(ADAPTERS_CPPFLAGS)
adapters_asio_example_CXXFLAGS = $(ASIO_CXXFLAGS)
adapters_asio_example_LDADD = libgrunning/libgrunning.la
endif
