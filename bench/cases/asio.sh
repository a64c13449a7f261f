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

added_reads "Asio handler" 1500000 "./billed-asio handler"
added_reads "Asio coroutine" 400000 "./billed-asio coroutine"
split_error Asio 2 ./asio-tenants 100
