#!/bin/sh
# Runs the tests of the preloaded clock under it.
if nm tests/adapters/clock/preloaded | grep -q __asan_init; then
	echo "ok - preloaded # SKIP ASan puts its own clock_gettime() first"
	exit 77
fi
LD_LIBRARY_PATH=$PWD/libgrunning/.libs LD_PRELOAD=$PWD/adapters/.libs/libgrunning-clock.so \
	exec tests/adapters/clock/preloaded
