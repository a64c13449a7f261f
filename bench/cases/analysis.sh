# Ten million events analysed, against cut -d, -f2 on the same file
# shellcheck shell=bash
#
# `grunning trace duration` on generated files in our form and in RADICAL's, read from the page cache.
# Times are for one event. Growth is the cost of an event among ten million over its cost among one
# million: a quadratic step would make it 10, and the slack above 1 is for caches, and for tables that
# double. There are five rounds.

[[ -x $BUILD/grunning ]] || skip "the grunning command is not built"
[[ -x /usr/bin/time ]] || skip "no /usr/bin/time"

many=10000000
few=1000000

# measure FORM TITLE RANGE_OPTIONS
measure() {
	local title=$2 duration="$BUILD/grunning trace duration $3"
	local cut="$title: cut on 10 million events" large="$title: duration on 10 million events"
	local small="$title: duration on 1 million events"
	local peak="/usr/bin/time --format %M --output"

	./events "$1" $many >"$SCRATCH/many"
	./events "$1" $few >"$SCRATCH/few"
	ROUNDS=$LONG_ROUNDS take_turns "$cut" "timed $many cut -d, -f2 $SCRATCH/many" \
		"$large" "timed $many $peak $SCRATCH/large $duration $SCRATCH/many" \
		"$small" "timed $few $peak $SCRATCH/small $duration $SCRATCH/few"
	rm "$SCRATCH/many" "$SCRATCH/few"

	show ns 1 "$cut" "$large" "$small"
	target "$title: duration / cut" "$(paired 'a / b' "$large" "$cut")" x '<' 10
	target "$title: growth of time" "$(paired 'a / b' "$large" "$small")" x '<=' 1.5
	target "$title: growth of memory" \
		"$(calc "($(<"$SCRATCH/large") / $many) / ($(<"$SCRATCH/small") / $few)")" x '<=' 1.5
}

measure ours "our trace" "--from runnable --to running"
measure radical "RADICAL profile" "--from exec_start --to exec_stop"
