bin_PROGRAMS += stress/grunning-stress
stress_grunning_stress_SOURCES = \
	stress/main.c \
	stress/report.c \
	stress/supervise.c stress/supervise.h \
	stress/harness/alarm.c stress/harness/alarm.h \
	stress/harness/check.c \
	stress/harness/jump.c \
	stress/harness/lend.c \
	stress/harness/roles.c \
	stress/harness/run.c \
	stress/harness/scenario.h \
	stress/harness/shm.c stress/harness/shm.h \
	stress/scenarios/accounts.c \
	stress/scenarios/blocking.c \
	stress/scenarios/cancel.c \
	stress/scenarios/cap.c \
	stress/scenarios/channels.c \
	stress/scenarios/clock.c \
	stress/scenarios/control.c \
	stress/scenarios/fork.c \
	stress/scenarios/locks.c \
	stress/scenarios/migration.c \
	stress/scenarios/observers.c \
	stress/scenarios/operators.c \
	stress/scenarios/oversubscribed.c \
	stress/scenarios/permits.c \
	stress/scenarios/pool.c \
	stress/scenarios/preemption.c \
	stress/scenarios/scans.c \
	stress/scenarios/seccomp.c \
	stress/scenarios/signals.c \
	stress/scenarios/spawn.c \
	stress/scenarios/stall.c \
	stress/scenarios/switches.c \
	stress/scenarios/world.c
stress_grunning_stress_LDADD = runtime/libgrunning-rt.la libgrunning/libgrunning.la -ldl

# The same program with --fault, on the libraries that have the seam. Never installed.
check_PROGRAMS += stress/grunning-stress-faulty
stress_grunning_stress_faulty_SOURCES = $(stress_grunning_stress_SOURCES)
stress_grunning_stress_faulty_CPPFLAGS = $(AM_CPPFLAGS) -DGRUNNING_TESTING
stress_grunning_stress_faulty_LDADD = \
	runtime/libgrunning-rt-testing.la libgrunning/libgrunning-testing.la -ldl

# The allocation sampler, on simulated programs.
check_PROGRAMS += stress/allocations
TESTS += stress/allocations
stress_allocations_SOURCES = stress/allocations.c probes/profiler/alloc/rate_controller.c
stress_allocations_CFLAGS = $(AM_CFLAGS)
stress_allocations_LDADD = -lm

EXTRA_DIST += stress/catch-faults stress/model

# For a cross build, STRESS_EMULATOR is a command such as qemu-aarch64.
STRESS_FLAGS = --seed 1 --seconds 20
STRESS_RUN = $(LIBTOOL) --mode=execute $(STRESS_EMULATOR)

.PHONY: stress-run stress-check model-check torture

stress-run: stress/grunning-stress
	$(STRESS_RUN) stress/grunning-stress $(STRESS_FLAGS)

stress-check: stress-run stress/grunning-stress-faulty
	$(top_srcdir)/stress/catch-faults $(STRESS_RUN) stress/grunning-stress-faulty

model-check:
	$(top_srcdir)/stress/model/check

torture: stress/grunning-stress
	$(STRESS_RUN) stress/grunning-stress --until reads=1e10 --until switches=1e9 \
		--until scans=1e6 --until stops=1e6 --until forced-preemptions=1e5 \
		--until signals=1e6 --until forks=1e3 --until pthreads=1e4
