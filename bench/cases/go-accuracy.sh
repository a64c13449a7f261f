# goroutines' CPU time against the kernel's, beside a busy process
# shellcheck shell=bash
#
# Four goroutines take turns on one thread, which shares its core with a busy process. Each adds up
# the kernel's clock over its own turns, until it has 250 ms. A row is the worst of the four.

# shellcheck source=bindings/go/internal/bench/build.sh
source "$TOP/bindings/go/internal/bench/build.sh"
build_go_ours

start_background taskset -c "${CORES[0]}" sh -c 'while :; do :; done'
for mode in '' threshold perf; do
	for slice in 500us 5ms; do
		result=$(GRUNNING_CPU_CLOCK=$mode taskset -c "${CORES[0]}" ./go-ours accuracy $slice)
		read -r running cpu <<<"$result"
		label="${mode:-default}, turns of $slice"
		figure "$label: running time / kernel's" "$running" x 2
		target "$label: error of CPU time" "$(calc "100 * sqrt(($cpu - 1) ^ 2)")" % '<=' 1
	done
done
