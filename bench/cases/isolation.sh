# a light tenant's latency beside one that saturates a SQLite server
# shellcheck shell=bash
#
# A loopback server has two tenants of equal weight, an account for each request, default options
# and no progress handler. The light tenant sends 500 lookups a second, open loop, and each is timed
# from when it was due. The heavy one keeps four scans of 100,000 rows in flight for each processor.
# The client shares the server's CPUs, at real-time priority if it may, so that it does not queue for
# them. Busy is the tenants' CPU time over that of all processors, so the client's counts against it.
# A pool cannot preempt, so its bound is one scan, at p99. Each figure is the median of five 2 s runs.

unset GRUNNING_WORKERS

# column FILE NUMBER: its median over the rounds.
column() {
	cut -d ' ' -f "$2" "$SCRATCH/isolation-$1" | median
}

# measure runtime|pool: reports the figures, and sets `added`.
measure() {
	local port processors round

	rm -f "$SCRATCH"/isolation-*
	start_background ./isolation-server "$1" >&3
	read -r -t 30 -u 3 port processors
	for ((round = 0; round < LONG_ROUNDS; round++)); do
		./isolation-client "$port" 2 >>"$SCRATCH/isolation-alone"
		./isolation-client "$port" 2 $((4 * processors)) >>"$SCRATCH/isolation-beside"
	done
	stop_background
	figure "$1: alone, median" "$(column alone 1)" ms 2
	figure "$1: alone, p99" "$(column alone 2)" ms 2
	figure "$1: beside scans, median" "$(column beside 1)" ms 2
	figure "$1: beside scans, p99" "$(column beside 2)" ms 2
	target "$1: processors busy" "$(calc "100 * $(column beside 4) / $processors")" % '>=' 95 1
	added=$(calc "$(column beside 2) - $(column alone 2)")
}

[[ -x isolation-server ]] || skip "needs SQLite (--enable-sql)"
rm -f "$SCRATCH/port"
mkfifo "$SCRATCH/port"
exec 3<>"$SCRATCH/port"

measure runtime
target "runtime: p99 added by the scans" "$added" ms '<=' 2

measure pool
figure "pool: p99 added by the scans" "$added" ms 2
figure "pool: one scan, p99" "$(column beside 3)" ms 2
target "pool: p99 added / one scan" "$(calc "$added / $(column beside 3)")" x '<=' 1
