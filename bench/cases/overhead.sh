# What recording at 99 Hz costs Northwind's views, beside perf record --call-graph dwarf
# shellcheck shell=bash
#
# One percent is far less than a shared machine's speed moves between runs. So a recorded copy and a
# plain one share a core, where they meet the same noise, and hyperfine gives the CPU time of each.
# A thread that spins on the clock also adds up the gaps that it sees. Each figure is the median of
# the rounds. It counts only if it can resolve 1%, so its standard error has a target too.

grunning=$BUILD/grunning
green=$BUILD/tests/probes/profiler/sample/subjects/green
sql=$BUILD/tools/grunning-sql
data=$TOP/../shared/data/sql
[[ -x $grunning ]] || skip "the profiler is not built"
[[ -d $data && -x $sql ]] || skip "needs grunning-sql and $data"

# libtool's wrapper starts some twenty processes. What a start costs is a figure of its own.
if [[ -x $BUILD/tools/.libs/grunning-sql ]]; then
	sql=$BUILD/tools/.libs/grunning-sql
	export LD_LIBRARY_PATH=$BUILD/runtime/.libs:$BUILD/libgrunning/.libs
fi

declare -A recorder=([alone]=env)
labels=(alone)

# offer LABEL COMMAND: takes part if it works here.
offer() {
	if $2 true >/dev/null 2>"$SCRATCH/refusal"; then
		labels+=("$1")
		recorder[$1]=$2
	else
		echo "  no $1: $(head -n 1 "$SCRATCH/refusal")"
	fi
}

for sampler in ${SAMPLERS:-bpf perf signal}; do
	offer "$sampler" "$grunning record --quiet --sampler $sampler -o $SCRATCH/profile --"
done
offer "perf record" "perf record -q -N -F 99 -e task-clock --call-graph dwarf -o $SCRATCH/perf.data --"

workload="$sql --repeat ${REPEAT:-30} $data/northwind_create.sql $data/northwind_views.sql"
hyperfine=(hyperfine --shell=none --style=none --runs 1 --export-csv)
on_core=(taskset -c "${CORES[0]}")

# seconds RUN EXPRESSION: of hyperfine's columns. $2 is the wall time, $5 and $6 the CPU time.
seconds() {
	awk -F , "NR == 2 { print $2 }" "$SCRATCH/$1"
}

cpu() {
	seconds "$1" "\$5 + \$6"
}

for ((round = 0; round < ROUNDS; round++)); do
	for label in "${labels[@]}"; do
		start_background "${on_core[@]}" "${hyperfine[@]}" "$SCRATCH/plain" "$workload"
		# The outer hyperfine times the recorder too, with its start and its output.
		"${hyperfine[@]}" "$SCRATCH/outer" \
			"${recorder[$label]} ${on_core[*]} ${hyperfine[*]} $SCRATCH/inner '$workload'"
		wait "$BACKGROUND"
		BACKGROUND=
		calc "100 * ($(cpu inner) / $(cpu plain) - 1)" >>"$SCRATCH/slowdown $label"
		calc "1000 * ($(seconds outer "\$2") - $(seconds inner "\$2"))" >>"$SCRATCH/ends $label"
		${recorder[$label]} "$green" gaps "${GAPS_MS:-400}" >>"$SCRATCH/gaps $label"
	done
done

# Of the median, from the interquartile range: a neighbour's burst spoils a round, not the estimate.
standard_error() {
	sort -g | awk '{ v[NR] = $1 }
		END { print 1.253 * (v[int(NR * 3 / 4) + 1] - v[int(NR / 4) + 1]) / 1.349 / sqrt(NR) }'
}

hyperfine --shell=none --style=none --runs 100 --export-csv "$SCRATCH/plain" true 2>/dev/null
figure "two plain copies differ by" "$(median <"$SCRATCH/slowdown alone")" % 2
for label in "${labels[@]:1}"; do
	slowdown=$(median <"$SCRATCH/slowdown $label")
	paste "$SCRATCH/gaps $label" "$SCRATCH/gaps alone" | awk '{ print $1 - $2 }' >"$SCRATCH/taken"
	taken=$(median <"$SCRATCH/taken")
	if [[ $label == "perf record" ]]; then
		figure "$label: the program slows by" "$slowdown" % 2
		figure "$label: time taken from a spinning thread" "$taken" % 2
	else
		target "$label: the program slows by" "$slowdown" % '<=' 1
		target "$label: standard error of that slowing" \
			"$(standard_error <"$SCRATCH/slowdown $label")" % '<=' 0.5
		target "$label: time taken from a spinning thread" "$taken" % '<=' 1
		target "$label: standard error of that time" \
			"$(standard_error <"$SCRATCH/taken")" % '<=' 0.25
	fi
	${recorder[$label]} hyperfine --shell=none --style=none --runs 100 --export-csv "$SCRATCH/inner" \
		true 2>/dev/null
	figure "$label: each new process pays" "$(calc "1000 * ($(cpu inner) - $(cpu plain))")" ms 2
	figure "$label: starting and writing take" "$(median <"$SCRATCH/ends $label")" ms 0
done
