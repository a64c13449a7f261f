# An event is recorded, against a bare read of the counter
# shellcheck shell=bash
#
# The producer's time for one event, as the mean over bursts that fit its ring, while the drain
# writes to /dev/null. A transition is half of what tracing adds to a yield, which makes two.

[[ -x ./trace ]] || skip "the probes were not built"

reads=10000000

# Each round has its own counter read, since the machine's speed may change from one to the next.
# Only the medians are results, so the rounds keep their rows apart.
mkdir "$SCRATCH/rounds"
for ((round = 0; round < ROUNDS; round++)); do
	SCRATCH=$SCRATCH/rounds ROUNDS=1 race $reads counter "./floor counter $reads" >/dev/null
	./trace | awk -v counter="${RESULT[counter]}" '{ cost[$1] = $2 } END {
		cost["counter"] = counter
		cost["transition"] = (cost["traced-yield"] - cost["yield"]) / 2
		for (key in cost)
			print key, cost[key], cost[key] / counter
	}' >>"$SCRATCH/costs"
done

# median_of KEY COLUMN
median_of() {
	awk -v key="$1" -v column="$2" '$1 == key { print $column }' "$SCRATCH/costs" | median
}

figure "bare counter read" "$(median_of counter 2)" ns
figure "an event while tracing is off" "$(median_of off 2)" ns
for case in "transition:state transition" bare:event "uid:event with a uid" \
	"text:event with uid and message"; do
	target "${case#*:} / bare counter read" "$(median_of "${case%:*}" 3)" x '<=' 2
done
