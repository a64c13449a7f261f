# a goroutine reads its own clock
# shellcheck shell=bash
#
# One goroutine reads a clock in a loop, under the overlay and under the CockroachDB-style patch.

# shellcheck source=bindings/go/internal/bench/build.sh
source "$TOP/bindings/go/internal/bench/build.sh"
build_go_ours

reads=6000000
race $reads "Time()" "./go-ours clock $reads" "CPUTime()" "./go-ours cpu-clock $reads" \
	"patched Go" "./go-patched clock $reads"
ratio "Time()" "patched Go" '<=' 0.5
ratio "CPUTime()" "patched Go" '<=' 0.5
