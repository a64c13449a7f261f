# a net/http server with an account for each request
# shellcheck shell=bash
#
# The server has one core and answers with six bytes. A client on another core keeps a request in
# flight on each of 32 loopback connections, and turns from server to server every 50 ms. A share is
# the median, over 100 rounds, of a server's throughput over stock Go's in the same round. The
# servers are started again every 20 rounds, since one process differs from the next by 2%.

((${#CORES[@]} >= 2)) || skip "needs two CPUs"
# shellcheck source=bindings/go/internal/bench/build.sh
source "$TOP/bindings/go/internal/bench/build.sh"
build_go_ours

pin="taskset -c ${CORES[0]}"
for ((start = 0; start < LONG_ROUNDS; start++)); do
	taskset -c "${CORES[1]}" ./go-ours-stock load 20 "$pin ./go-ours-stock serve plain" \
		"$pin ./go-ours-patched serve plain" "$pin ./go-ours serve plain" \
		"$pin ./go-ours serve accounts"
done >"$SCRATCH/rates"

share() {
	awk -v column="$1" '{ print 100 * $column / $1 }' "$SCRATCH/rates"
}

figure "stock Go" "$(cut -d ' ' -f 1 "$SCRATCH/rates")" req/s 0
figure "patched Go" "$(share 2)" %
figure "overlay" "$(share 3)" %
target "overlay, with an account for each request" "$(share 4)" % '>=' 97 1
