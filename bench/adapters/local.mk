if BUILD_BOOST_FIBER
bench_binaries += bench/adapted-fiber
bench_adapted_fiber_SOURCES = bench/adapters/fiber.cc bench/bench.h
bench_adapted_fiber_CPPFLAGS = $(ADAPTERS_CPPFLAGS)
bench_adapted_fiber_LDADD = libgrunning/libgrunning.la $(BOOST_FIBER_LIBS)
bench_adapted_fiber_LDFLAGS = $(BENCH_LINK)
endif

if BUILD_ST
bench_binaries += bench/adapted-st
bench_adapted_st_SOURCES = bench/adapters/st.c bench/bench.h
bench_adapted_st_CPPFLAGS = $(ADAPTERS_CPPFLAGS) $(ST_CFLAGS)
bench_adapted_st_LDADD = adapters/libgrunning-st.la libgrunning/libgrunning.la $(ST_LIBS)
bench_adapted_st_LDFLAGS = $(BENCH_LINK)
endif

if BUILD_ASIO
bench_binaries += bench/billed-asio bench/asio-tenants
bench_billed_asio_SOURCES = bench/adapters/asio.cc
bench_billed_asio_CPPFLAGS = $(ADAPTERS_CPPFLAGS)
bench_billed_asio_CXXFLAGS = $(ASIO_CXXFLAGS)
bench_billed_asio_LDADD = libgrunning/libgrunning.la
bench_billed_asio_LDFLAGS = $(BENCH_LINK)

bench_asio_tenants_SOURCES = tests/adapters/asio/tenants.cc
bench_asio_tenants_CPPFLAGS = $(ADAPTERS_CPPFLAGS)
bench_asio_tenants_CXXFLAGS = $(ASIO_CXXFLAGS)
bench_asio_tenants_LDADD = libgrunning/libgrunning.la
bench_asio_tenants_LDFLAGS = $(BENCH_LINK)
endif
