# each thread's error against the kernel's CPU clock, beside a busy process
# shellcheck shell=bash
#
# Four threads with slices of 10 us to 5 ms share a core with a busy process. Each one's CPU time is
# compared with CLOCK_THREAD_CPUTIME_ID summed over its slices, with the perf page and without.

# report WANTED_SOURCE [VARIABLE=VALUE]
report() {
	local source slice cpu running

	env -u GRUNNING_CPU_CLOCK "${@:2}" taskset -c "${CORES[0]}" ./accuracy >"$SCRATCH/accuracy"
	while read -r source slice cpu running; do
		if [[ $source != "$1" ]]; then
			echo "  skipped: this machine does not give the $1 clock"
			return
		fi
		target "$source clock, $slice us slices: error (of running time: $(printf %+.0f "$running")%)" \
			"${cpu#-}" % '<=' 2
	done <"$SCRATCH/accuracy"
}

start_background taskset -c "${CORES[0]}" sh -c 'while :; do :; done'
report perf
report threshold GRUNNING_CPU_CLOCK=threshold
