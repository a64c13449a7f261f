# eight hogs on one worker, sharing malloc and a pthread mutex
# shellcheck shell=bash
#
# Eight threads with no checkpoint loop over malloc and one pthread mutex, against the same work in
# series on a plain pthread. A ninth sleeps 1 ms at a time. In a further run, the hogs also call
# nanosleep and poll unannounced. Each figure is the median of five rounds, but every EINTR counts.

# column NUMBER: its value in each round.
column() {
	cut -d ' ' -f "$1" "$SCRATCH/hogs"
}

# report LABEL COMMAND...
report() {
	local round calls interruptions

	for ((round = 0; round < LONG_ROUNDS; round++)); do
		"${@:2}"
	done | awk '{ print $2 / $1, $3 / 1e6, $4, $5 }' >"$SCRATCH/hogs"
	read -r calls interruptions < <(awk '{ c += $3; i += $4 } END { print c, i }' "$SCRATCH/hogs")
	target "$1: together / one after another" "$(column 1)" x '<=' 1.25
	target "$1: a 1 ms sleeper is late, p99" "$(column 2)" ms '<' 5
	target "$1: EINTR in $calls nanosleep and poll calls" "$interruptions" "" == 0 0
}

report "any core" ./hogs
# Here a thread that has lost its processor cannot run on beside the next one.
report "one core" taskset -c "${CORES[0]}" ./hogs
