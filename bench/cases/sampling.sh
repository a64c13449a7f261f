# Each sampler on two threads that burn 3:1 and switch every 20 us, and on Northwind's stacks
# shellcheck shell=bash
#
# 3,000 samples or more from each sampler. A Northwind stack counts if it reaches run_query(),
# through Debian's SQLite and libc. Those that do not include the tenant's work between queries.

grunning=$BUILD/grunning
green=$BUILD/tests/probes/profiler/sample/subjects/green
sql=$BUILD/tools/grunning-sql
data=$TOP/../shared/data/sql
profile=$SCRATCH/profile
[[ -x $grunning ]] || skip "the profiler is not built"

# sampled_ns PATTERN [REPORT_OPTION...]: the time in the stacks that match.
sampled_ns() {
	"$grunning" report "$profile" --folded "${@:2}" |
		awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f\n", sum }'
}

for sampler in ${SAMPLERS:-bpf perf signal}; do
	record=("$grunning" record --quiet --sampler "$sampler" -o "$profile")
	if ! "${record[@]}" -- true 2>"$SCRATCH/refusal"; then
		echo "  $(cat "$SCRATCH/refusal")"
		continue
	fi

	# 3,000 samples or more, so that chance alone misses by 3 points once in thousands of runs.
	# CPU timers fire on the kernel's tick, often 250 times a second.
	millis=4000
	[[ $sampler != signal ]] || millis=12000
	# shellcheck disable=SC2016
	"${record[@]}" -F 997 -- bash -c 'TIMEFORMAT="%3U + %3S"; time "$@"' - "$green" shares $millis \
		>/dev/null 2>"$SCRATCH/rusage"
	heavy=$(sampled_ns . --account tenant/heavy)
	share=$(calc "100 * $heavy / ($heavy + $(sampled_ns . --account tenant/light))")
	miss=$(calc "$share - 75")
	gap=$(calc "100 * ($(sampled_ns .) / 1e9 / ($(tail -n 1 "$SCRATCH/rusage")) - 1)")
	figure "$sampler: the heavy thread's share" "$share" %
	target "$sampler: its distance from 75" "${miss#-}" points '<=' 3
	target "$sampler: total against getrusage" "${gap#-}" % '<=' 5

	[[ -d $data && -x $sql ]] || continue
	"${record[@]}" -F 997 -- "$sql" --repeat $((millis / 20)) \
		"$data"/northwind_{create,views}.sql >/dev/null
	tenant=(--account northwind_views)
	target "$sampler: Northwind stacks that reach run_query" \
		"$(calc "100 * $(sampled_ns run_query "${tenant[@]}") / $(sampled_ns . "${tenant[@]}")")" % '>=' 98
done
