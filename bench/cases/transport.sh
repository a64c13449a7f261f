# A trace is carried to a collector: ZeroMQ's queue against its publish/subscribe
# shellcheck shell=bash
#
# Chunks of 128 KiB over loopback TCP, with the collector's queue length. The slow consumer sleeps
# for 1 ms after each. A silent loss is a chunk that the socket accepted and never delivered.
# There are five rounds.

[[ -x ./transport ]] || skip "the probes were not built"

for ((round = 0; round < LONG_ROUNDS; round++)); do
	for socket in queue pubsub; do
		./transport $socket 0 | cut -d ' ' -f 1 >>"$SCRATCH/$socket-speed"
		./transport $socket 1000 | cut -d ' ' -f 2 >>"$SCRATCH/$socket-loss"
	done
done
for socket in queue:queue pubsub:publish/subscribe; do
	figure "${socket#*:}: delivered" "$(<"$SCRATCH/${socket%:*}-speed")" MB/s 0
	figure "${socket#*:}: silent loss to a slow consumer" \
		"$(<"$SCRATCH/${socket%:*}-loss")" %
done
