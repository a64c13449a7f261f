ADAPTERS_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/adapters/include
EXTRA_DIST += adapters/st/libgrunning-st.map

if BUILD_BOOST_FIBER
pkgconfig_DATA += adapters/boost_fiber/grunning-boost-fiber.pc
grunninginclude_HEADERS += adapters/include/grunning/boost_fiber.hpp
endif

if BUILD_ST
lib_LTLIBRARIES += adapters/libgrunning-st.la
pkgconfig_DATA += adapters/st/grunning-st.pc
grunninginclude_HEADERS += adapters/include/grunning/st.h
adapters_libgrunning_st_la_SOURCES = adapters/st/st.c
adapters_libgrunning_st_la_CPPFLAGS = $(ADAPTERS_CPPFLAGS) $(ST_CFLAGS)
adapters_libgrunning_st_la_CFLAGS = $(LIBRARY_CFLAGS) -fvisibility=default
adapters_libgrunning_st_la_LIBADD = libgrunning/libgrunning.la $(ST_LIBS)
adapters_libgrunning_st_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(top_srcdir)/adapters/st/libgrunning-st.map
EXTRA_adapters_libgrunning_st_la_DEPENDENCIES = adapters/st/libgrunning-st.map
endif

include adapters/clock/local.mk
include adapters/asio/local.mk
