# a loopback echo server with 10,000 connections, each with its own account
# shellcheck shell=bash
#
# Each connection has one 64-byte message in flight. The server has one core, and the load
# generator, the same for both, another. The median of 1 s runs, after a warm-up. Most of the work
# is the kernel's, so the server's CPU time for each round trip is shown too.

connections=10000
ulimit -n $((connections + 100)) 2>/dev/null || skip "needs $((connections + 100)) descriptors"
((${#CORES[@]} >= 2)) || skip "needs one core for the server and one for the load"

# load_server LABEL COMMAND...: adds a line of results to the label's file.
load_server() {
	local port

	start_background taskset -c "${CORES[0]}" "${@:2}" >&3
	read -r -t 10 -u 3 port
	taskset -c "${CORES[1]}" ./load "$BACKGROUND" "$port" $connections 1 >>"$SCRATCH/echo-$1"
	stop_background
}

build_go
rm -f "$SCRATCH"/{port,echo-*}
mkfifo "$SCRATCH/port"
exec 3<>"$SCRATCH/port"
for ((round = 0; round < ROUNDS; round++)); do
	load_server grunning ./echo
	load_server Go ./go echo
done
for label in grunning Go; do
	RESULT["$label"]=$(cut -d ' ' -f 1 "$SCRATCH/echo-$label" | median)
	figure "$label" "${RESULT[$label]}" "round trips/s" 0
	figure "$label: server CPU for each" "$(cut -d ' ' -f 2 "$SCRATCH/echo-$label" | median)" ns 0
done
ratio grunning Go '>=' 1
