# What recording at 99 Hz costs Northwind's views, beside perf record --call-graph dwarf
# shellcheck shell=bash
#
# The best of the rounds under hyperfine, since noise only adds time. One percent is less than the
# noise of a shared machine, so a thread that spins on the clock also adds up the gaps that it sees.

grunning=$BUILD/grunning
green=$BUILD/tests/sampler/subjects/green
sql=$BUILD/examples/grunning-sql
data=$TOP/../shared/data/sql
[[ -x $grunning ]] || skip "the profiler is not built"
[[ -d $data && -x $sql ]] || skip "needs grunning-sql and $data"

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

# The outer hyperfine times the recorder, with its start and its output; the inner one the program.
workload="$sql --repeat ${REPEAT:-300} $data/northwind_create.sql $data/northwind_views.sql"
hyperfine=(hyperfine --shell=none --style=none --runs 1 --export-csv)
for ((round = 0; round < ROUNDS; round++)); do
	for label in "${labels[@]}"; do
		"${hyperfine[@]}" "$SCRATCH/outer" \
			"${recorder[$label]} ${hyperfine[*]} $SCRATCH/inner '$workload'"
		awk -F , 'NR == 2 { print $2 }' "$SCRATCH/outer" >>"$SCRATCH/whole $label"
		awk -F , 'NR == 2 { print $2 }' "$SCRATCH/inner" >>"$SCRATCH/program $label"
		# A percent is less than the noise of most machines; this figure is far steadier.
		${recorder[$label]} "$green" gaps "${GAPS_MS:-1000}" >>"$SCRATCH/gaps $label"
	done
done

# Noise only ever adds time, so the best of the rounds is the fairest.
best() {
	least <"$SCRATCH/$1"
}

figure "alone" "$(best "program alone")" s 3
for label in "${labels[@]:1}"; do
	slowdown=$(calc "100 * ($(best "program $label") / $(best "program alone") - 1)")
	taken=$(calc "$(best "gaps $label") - $(best "gaps alone")")
	if [[ $label == "perf record" ]]; then
		figure "$label: the program slows by" "$slowdown" % 2
		figure "$label: time taken from a spinning thread" "$taken" % 2
	else
		target "$label: the program slows by" "$slowdown" % '<=' 1
		target "$label: time taken from a spinning thread" "$taken" % '<=' 1
	fi
	figure "$label: starting and writing take" \
		"$(calc "1000 * $(paste "$SCRATCH/whole $label" "$SCRATCH/program $label" |
			awk '{ print $1 - $2 }' | median)")" ms 0
done
