# An event is recorded, against a bare read of the counter
# shellcheck shell=bash
#
# The producer's time for one event, as the median of bursts that fit its ring, while the drain
# writes to /dev/null. A transition is half of what tracing adds to a yield, which makes two.

[[ -x ./trace ]] || skip "the probes were not built"

reads=20000000

race $reads "bare counter read" "./floor counter $reads"
./trace >"$SCRATCH/costs"

# cost KEY
cost() {
	awk -v key="$1" '$1 == key { print $2 }' "$SCRATCH/costs"
}

# within_two_reads LABEL NANOSECONDS
within_two_reads() {
	target "$1 / bare counter read" "$(calc "$2 / ${RESULT[bare counter read]}")" x '<=' 2
}

figure "event, switched off" "$(cost off)" ns
within_two_reads "transition" "$(calc "($(cost traced-yield) - $(cost yield)) / 2")"
within_two_reads "event" "$(cost bare)"
within_two_reads "event with a uid" "$(cost uid)"
within_two_reads "event with uid and message" "$(cost text)"
