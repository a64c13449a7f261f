# a loopback request server with an account for each request
# shellcheck shell=bash
#
# There are 256 connections, with a thread for each. For a request of 64 bytes, the handler spawns
# four threads that each do about 1 us of work, joins them, and replies with their results, which the
# load generator checks. Ours first creates an account under one of 8 tenants, and enters it. Stock
# Go and Asio's coroutines keep no accounts. The server has one core, and the generator another.
# With weights, each tenant has one, and the handler enters with grt_enter().
#
# At saturation each connection has one request in flight. The server's CPU time is user and system,
# of all its threads. The generator is not the limit if the server is busy, and busier than it.
#
# In the open loop all get one rate, half of the slowest server's at saturation. Requests fall due
# evenly, and each is timed from when it was due. A run is a new server for 0.4 s, after a warm-up.
# Last come 10,000 connections at saturation, in five rounds of 1 s.

((${#CORES[@]} >= 2)) || skip "needs one core for the server and one for the load"

declare -A program=([grunning]=./server [weights]="./server weights" [Go]="./go server"
	[Asio]=./asio-server)
servers=(grunning weights Go)
[[ ! -x asio-server ]] || servers+=(Asio)

# load_server NAME LOAD_ARGUMENT...
load_server() {
	local command port

	read -ra command <<<"${program[$1]}"
	start_background taskset -c "${CORES[0]}" "${command[@]}" >&3
	read -r -t 10 -u 3 port
	taskset -c "${CORES[1]}" ./load "$BACKGROUND" "$port" "${@:2}"
	stop_background
}

# load_all PREFIX LOAD_ARGUMENT...
load_all() {
	local server turns=()

	for server in "${servers[@]}"; do
		turns+=("$1$server" "load_server $server ${*:2}")
	done
	take_turns "${turns[@]}"
}

# beside PREFIX PEER MEASURE [COMPARISON LIMIT]
beside() {
	row "$1grunning / $2: $3" "$(paired 'a / b' "$1grunning: $3" "$1$2: $3")" x 2 "${@:4}"
}

build_go
rm -f "$SCRATCH/port"
mkfifo "$SCRATCH/port"
exec 3<>"$SCRATCH/port"

load_all '' 256 400
for server in "${servers[@]}"; do
	show '' 0 "$server: requests a "{CPU-second,second}
	target "$server: server busy" "${RESULT[$server: server busy]}" % '>=' 95 1
	show % 1 "$server: generator busy"
	target "$server: generator busy / server busy" \
		"$(paired 'a / b' "$server: "{generator,server}" busy")" x '<' 1
done
beside '' Go "requests a CPU-second" '>=' 1.3
[[ ! -x asio-server ]] || beside '' Asio "requests a CPU-second"
figure "weights / grunning: requests a CPU-second" \
	"$(paired 'a / b' {weights,grunning}": requests a CPU-second")" x 2

rate=$(for server in "${servers[@]}"; do
	median <<<"${RESULT[$server: requests a second]}"
done | sort -g | awk 'NR == 1 { printf "%.0f", $1 / 2 }')
figure "open loop: requests a second" "$rate" '' 0
load_all '' 256 400 "$rate"
for server in "${servers[@]}"; do
	show us 0 "$server: "{p50,p99}
done
beside '' Go p99 '<=' 1
[[ ! -x asio-server ]] || beside '' Asio p99

ulimit -n 10100 2>/dev/null || skip "10,000 connections need 10,100 descriptors"
servers=(grunning Go)
many="10,000 connections: "
ROUNDS=$LONG_ROUNDS load_all "$many" 10000 1000
show '' 0 "$many"{grunning,Go}": requests a "{CPU-second,second}
beside "$many" Go "requests a second" '>=' 1
