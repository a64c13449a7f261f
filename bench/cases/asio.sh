# what billing adds to a handler on Asio, and how it bills a 3:1 workload
# shellcheck shell=bash
#
# Two chains of handlers, or two coroutines, take turns on one io_context: plain, and then each in
# its own account. The difference for a turn is given in bare reads of the CPU's counter. Then two
# tenants work 3:1 through nested coroutines on four threads and two CPUs, one of which a busy
# process wants.

# shellcheck source=bench/bindings.sh
source "$TOP/bench/bindings.sh"
is_configured BUILD_ASIO || skip "configure left out the adapter for Asio"

for kind in handler coroutine; do
	plain_and_billed "Asio $kind" 1000000 ./billed-asio $kind
	added_reads "Asio $kind"
done
split_error Asio 2 ./asio-tenants 100
