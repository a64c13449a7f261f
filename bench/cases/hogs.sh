# eight hogs on one worker, sharing malloc and a pthread mutex
# shellcheck shell=bash

# report LABEL COMMAND...
report() {
	local result series together late calls interruptions

	result=$("${@:2}")
	read -r series together late calls interruptions <<<"$result"
	figure "$1: one after another" "$(calc "$series / 1e6")" ms
	target "$1: together / one after another" "$(calc "$together / $series")" x '<=' 1.25
	target "$1: a 1 ms sleeper is late, p99" "$(calc "$late / 1e6")" ms '<' 5
	target "$1: EINTR in $calls nanosleep and poll calls" "$interruptions" "" == 0 0
}

report "any core" ./hogs
# Here a thread that has lost its processor cannot run on beside the next one.
report "one core" taskset -c "${CORES[0]}" ./hogs
