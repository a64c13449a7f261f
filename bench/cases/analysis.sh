# Ten million events analysed, against cut -d, -f2 on the same file
# shellcheck shell=bash

[[ -x $BUILD/grunning ]] || skip "the grunning command is not built"
[[ -x /usr/bin/time ]] || skip "no /usr/bin/time"

trace="$BUILD/grunning trace"
many=10000000
few=1000000

# peak_bytes COMMAND...
peak_bytes() {
	/usr/bin/time --format %M --output "$SCRATCH/peak" "$@" >/dev/null
	echo $(($(<"$SCRATCH/peak") * 1024))
}

# measure FORM RANGE_OPTIONS COMMAND...: all figures are for one event.
measure() {
	local form=$1 range=$2 command contenders=() small large
	shift 2

	./events "$form" $many >"$SCRATCH/many"
	./events "$form" $few >"$SCRATCH/few"
	for command in "duration $range" "$@"; do
		contenders+=("$form: ${command%% *}" "$trace $command $SCRATCH/many")
	done
	race $many "$form: cut" "cut -d, -f2 $SCRATCH/many" "${contenders[@]}"
	race $few "$form: a tenth of it" "$trace duration $range $SCRATCH/few"
	for command in duration "$@"; do
		ratio "$form: ${command%% *}" "$form: cut" '<' 10
	done

	# A quadratic step would make these 10. The slack is for caches, and for tables that double.
	ratio "$form: duration" "$form: a tenth of it" '<=' 1.5
	# shellcheck disable=SC2086
	large=$(peak_bytes $trace duration $range "$SCRATCH/many")
	# shellcheck disable=SC2086
	small=$(peak_bytes $trace duration $range "$SCRATCH/few")
	figure "$form: file" "$(calc "$(stat --format %s "$SCRATCH/many") / $many")" bytes
	figure "$form: memory" "$(calc "$large / $many")" bytes
	target "$form: memory / a tenth of it" "$(calc "($large / $many) / ($small / $few)")" x '<=' 1.5
	rm "$SCRATCH/many" "$SCRATCH/few"
}

measure ours "--from runnable --to running" summary concurrency rate utilization
measure radical "--from exec_start --to exec_stop" summary
