# An event is recorded, against a bare read of the counter
# shellcheck shell=bash
#
# The producer's time for one event, as the mean over bursts that fit its ring, while the drain
# writes to /dev/null. A transition is half of what tracing adds to a yield, which makes two.
# There are five rounds.

[[ -x ./trace ]] || skip "the probes were not built"

reads=5000000

# For take_turns, which wants the number first.
costs() {
	./trace | awk '{ print $2, $1 }'
}

ROUNDS=$LONG_ROUNDS take_turns "bare counter read" "timed $reads ./floor counter $reads" cost costs
RESULT["cost: transition"]=$(paired '(a - b) / 2' "cost: traced-yield" "cost: yield")

show ns 1 "bare counter read"
figure "an event while tracing is off" "${RESULT[cost: off]}" ns
for case in "transition:state transition" bare:event "uid:event with a uid" \
	"text:event with uid and message"; do
	target "${case#*:} / bare counter read" \
		"$(paired 'a / b' "cost: ${case%:*}" "bare counter read")" x '<=' 2
done
