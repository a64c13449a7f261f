# an unmodified db_bench, with and without the preloaded clock
# shellcheck shell=bash
#
# Debian's db_bench reads 500,000 times from 10,000 keys in its memtable, at --perf_level=4, which
# reads the thread's CPU clock around each Get(). Medians of five runs in turn. The last rows compare
# RocksDB's get_cpu_nanos with the CPU time of the whole process, from getrusage().

command -v db_bench >/dev/null || skip "there is no db_bench (Debian: rocksdb-tools)"

# Prints microseconds for a read, and the percentage of the process's CPU time that Get() counted.
run() {
	LD_PRELOAD=$1 /usr/bin/time -o "$SCRATCH/time" -f '%U %S' db_bench --db="$SCRATCH/db" \
		--benchmarks=fillseq,readrandom --num=10000 --reads=500000 --disable_wal --seed=1 \
		--perf_level=4 2>/dev/null >"$SCRATCH/out"
	awk -v cpu="$(calc "$(tr ' ' + <"$SCRATCH/time")")" '
		$1 == "readrandom" { micros = $3 }
		match($0, /get_cpu_nanos = [0-9]+/) { counted = substr($0, RSTART + 16, RLENGTH - 16) }
		END { print micros, counted / cpu / 1e7 }' "$SCRATCH/out"
}

for ((round = 0; round < LONG_ROUNDS; round++)); do
	run "" >>"$SCRATCH/as it is"
	run "$BUILD/adapters/.libs/libgrunning-clock.so" >>"$SCRATCH/preloaded"
done
for way in "as it is" preloaded; do
	RESULT["$way"]=$(cut -d ' ' -f 1 "$SCRATCH/$way" | xargs)
	figure "a read, $way" "${RESULT[$way]}" us 2
done
ratio "as it is" preloaded '>=' 1.8

missed=$(calc "100 - $(cut -d ' ' -f 2 "$SCRATCH/as it is" | median)")
figure "CPU time that get_cpu_nanos leaves out, as it is" "$missed" %
target "CPU time that get_cpu_nanos leaves out, preloaded" \
	"$(calc "sqrt((100 - $(cut -d ' ' -f 2 "$SCRATCH/preloaded" | median)) ^ 2)")" % '<=' \
	"$(printf %.1f "$missed")" 1
