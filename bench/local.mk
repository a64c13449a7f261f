# Built only by `make bench` and `make bench-programs`, since the peers need more packages.
bench_binaries =
EXTRA_PROGRAMS += $(bench_binaries)
CLEANFILES += $(bench_binaries) bench/go bench/go-patched bench/go-overlay/* bench/results/*
EXTRA_DIST += bench/cases bench/instructions bench/lib.sh bench/peers/go bench/peers/patch-go \
	bench/publish.py bench/run

# With -no-install, libtool links a real program against the shared libraries, not a wrapper script.
BENCH_LINK = -no-install
BENCH_LIBS = runtime/libgrunning-rt.la libgrunning/libgrunning.la

bench_binaries += bench/accuracy
bench_accuracy_SOURCES = bench/ours/accuracy.c bench/bench.h
bench_accuracy_LDADD = $(BENCH_LIBS)
bench_accuracy_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/allocations
bench_allocations_SOURCES = bench/ours/allocations.c

bench_binaries += bench/backsteps
bench_backsteps_SOURCES = bench/ours/backsteps.c bench/bench.h
bench_backsteps_LDADD = $(BENCH_LIBS)
bench_backsteps_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/control
bench_control_SOURCES = bench/ours/control.c bench/bench.h
bench_control_LDADD = $(BENCH_LIBS)
bench_control_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/events
bench_events_SOURCES = bench/ours/events.c

bench_binaries += bench/floor
bench_floor_SOURCES = bench/ours/floor.c bench/bench.h runtime/arch/arm64.S runtime/arch/x86_64.S
bench_floor_CCASFLAGS = $(AM_CCASFLAGS)

bench_binaries += bench/hogs
bench_hogs_SOURCES = bench/ours/hogs.c bench/bench.h
bench_hogs_LDADD = $(BENCH_LIBS)
bench_hogs_LDFLAGS = $(BENCH_LINK)

if BUILD_SQL
bench_binaries += bench/isolation-client bench/isolation-server
bench_isolation_client_SOURCES = bench/isolation/client.c bench/isolation/protocol.h bench/bench.h
bench_isolation_client_LDADD = -lm
bench_isolation_server_SOURCES = bench/isolation/server.c bench/isolation/protocol.h bench/bench.h
bench_isolation_server_CFLAGS = $(AM_CFLAGS) $(SQL_CFLAGS)
bench_isolation_server_LDADD = $(BENCH_LIBS) $(SQL_LIBS)
bench_isolation_server_LDFLAGS = $(BENCH_LINK)
endif

bench_binaries += bench/keys
bench_keys_SOURCES = bench/ours/keys.c bench/bench.h
bench_keys_LDADD = libgrunning/libgrunning.la
bench_keys_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/micro
bench_micro_SOURCES = bench/ours/micro.c bench/yields.h bench/bench.h
bench_micro_LDADD = $(BENCH_LIBS)
bench_micro_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/plain
bench_plain_SOURCES = bench/ours/plain.c bench/bench.h
bench_plain_LDADD = libgrunning/libgrunning.la
bench_plain_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/server
bench_server_SOURCES = bench/ours/server.c bench/request.h bench/bench.h
bench_server_LDADD = $(BENCH_LIBS)
bench_server_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/sleepers
bench_sleepers_SOURCES = bench/ours/sleepers.c bench/bench.h
bench_sleepers_LDADD = $(BENCH_LIBS)
bench_sleepers_LDFLAGS = $(BENCH_LINK)

if BUILD_PROBES
bench_binaries += bench/trace
bench_trace_SOURCES = bench/ours/trace.c bench/bench.h
bench_trace_LDADD = probes/libgrunning-trace.la $(BENCH_LIBS)
bench_trace_LDFLAGS = $(BENCH_LINK)

bench_binaries += bench/transport
bench_transport_SOURCES = bench/peers/transport.c bench/bench.h
bench_transport_LDADD = -lzmq
endif

bench_binaries += bench/load
bench_load_SOURCES = bench/load.c bench/request.h bench/bench.h

bench_binaries += bench/slow-clock.so
bench_slow_clock_so_SOURCES = bench/slow_clock.c
bench_slow_clock_so_CFLAGS = $(AM_CFLAGS) -fPIC
bench_slow_clock_so_LDFLAGS = -XCClinker -shared

if BUILD_ASIO
bench_binaries += bench/asio-server
bench_asio_server_SOURCES = bench/peers/asio_server.cc bench/request.h bench/bench.h
bench_asio_server_CXXFLAGS = $(ASIO_CXXFLAGS)
endif

bench_binaries += bench/fiber
bench_fiber_SOURCES = bench/peers/fiber.cc bench/yields.h bench/bench.h
bench_fiber_LDADD = -lboost_fiber -lboost_context

bench_binaries += bench/st
bench_st_SOURCES = bench/peers/st.c bench/bench.h
bench_st_LDADD = -lst

include bench/adapters/local.mk

.PHONY: bench bench-programs
bench-programs: $(bench_binaries)

# make bench BENCH="yield handoff" runs only those cases.
bench: all
	@$(top_srcdir)/scripts/deps bench
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory bench-programs
	@$(top_srcdir)/bench/run . $(BENCH)
	@$(top_srcdir)/bench/publish.py bench/results
