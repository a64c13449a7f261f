# Sampling allocations with a target of 1% of a CPU
# shellcheck shell=bash
#
# For each rate, a program allocates from three sites for 50 s, and both its allocations and its
# live heap are recorded. All run side by side, since they mostly sleep. The whole cost is the CPU
# time that being recorded adds to the program's calls, plus all of the recorder's, over the wall
# time. It leaves out the recorder's first reading of debug information. The error is that of the
# site furthest off.
#
# One more program has a target so low that its governor turns off, and shows what unsampled calls
# cost. The sampling overhead is the whole cost less that.

grunning=$BUILD/grunning
seconds=50
rates=(10 1000 100000 1000000)
top_rate=${rates[-1]}
[[ -x $grunning ]] || skip "the profiler is not built"

# start NAME RATE PERCENT
start() {
	mkdir "$SCRATCH/$1"
	"$grunning" record --quiet --types allocation,heap --overhead "$3" --every 1h --to "$SCRATCH/$1" \
		-- ./allocations paced "$2" $seconds >"$SCRATCH/$1/out" &
	jobs+=($!)
}

jobs=()
for rate in "${rates[@]}"; do
	start "$rate" "$rate" 1
done
start off "$top_rate" 0.001 2>"$SCRATCH/off.log"
for job in "${jobs[@]}"; do
	wait "$job"
done

grep -q 'turned off' "$SCRATCH/off.log"
read -r own _ <"$SCRATCH/off/out"
unsampled=$(calc "$own / $top_rate / $seconds")

for rate in "${rates[@]}"; do
	read -r own recorder truth <"$SCRATCH/$rate/out"
	whole=$(calc "100 * ($own + $recorder) / ${seconds}e9")
	target "$rate allocations a second: sampling overhead" \
		"$(calc "$whole - 100 * $unsampled * $rate / 1e9")" % '<=' 1.5
	error=$("$grunning" report "$SCRATCH/$rate"/allocation-* --folded | awk -v truth="$truth" '
		/small_site/ { seen[1] += $NF }
		/middling_site/ { seen[2] += $NF }
		/large_site/ { seen[3] += $NF }
		END {
			for (site = split(truth, bytes); site > 0; site--) {
				error = sqrt((seen[site] / bytes[site] - 1) ^ 2)
				worst = error > worst ? error : worst
			}
			print 100 * worst
		}')
	target "$rate allocations a second: worst site's error" "$error" % '<=' 5
done

figure "$top_rate allocations a second: whole cost" "$whole" % 2
figure "an unsampled malloc and free, at that rate" "$unsampled" "ns more"

"$grunning" record --quiet --types heap -o "$SCRATCH/heap" -- ./allocations pairs >"$SCRATCH/pairs"
read -r unseen seen <"$SCRATCH/pairs"
figure "an unsampled malloc and free, in a tight loop" "$(calc "$seen - $unseen")" "ns more"
