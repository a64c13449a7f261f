# Names and stacks of real programs, beside perf
# shellcheck shell=bash
#
# `grunning record -p` and `perf record --call-graph dwarf` sample the same process for the same
# 1.5 s. A stack is whole if it holds the function in which libc or Go starts a thread or goroutine.
# The two take different samples, so "no fewer than perf" allows three standard errors. Debian strips
# PostgreSQL and Redis; their leaves have the target of 99% only if their -dbgsym is installed.

grunning=$BUILD/grunning
subjects=$TOP/tests/probes/stacks/subjects
roots='__libc_start_main|start_thread|runtime[.](goexit|mstart|mcall|morestack|rt0_go)'
postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
[[ -x $grunning ]] || skip "the profiler is not built"
for tool in perf node rustc redis-server /usr/bin/python3 "$postgres/postgres"; do
	command -v "$tool" >/dev/null || skip "no $tool; run scripts/deps bench"
done
go=$("$TOP/scripts/deps" --go)
cd "$SCRATCH" || exit

# From folded stacks: the samples, and the percentages with a named leaf and with a root.
judge() {
	awk -v roots="$roots" '{ n = $NF; all += n; sub(/ [0-9]+$/, "") }
		$0 ~ roots { whole += n }
		{ sub(/.*;/, "") } !/^\[/ { named += n }
		END { print all, 100 * named / all, 100 * whole / all }'
}

# beside_perf LABEL OURS THEIRS SAMPLES
beside_perf() {
	local mean="($2 + $3) / 200"

	figure "$1, perf" "$3" %
	target "$1, ours less perf" "$(calc "$2 - $3")" points '>=' \
		"$(printf %.1f "$(calc "-300 * sqrt(2 * $mean * (1 - $mean) / $4)")")" 1
}

# compare NAME HAS_SYMBOLS: samples the process in the background, and stops it.
compare() {
	local peer samples named whole perf_named perf_whole

	sleep 0.5
	perf record --quiet --no-buildid-cache --no-buildid -e cpu-clock -F 499 \
		--call-graph dwarf,32768 -o perf.data -p "$BACKGROUND" -- sleep 1.5 &
	peer=$!
	"$grunning" record --quiet -F 499 -d 1.5s -p "$BACKGROUND" -o ours.pb.gz
	wait "$peer"
	kill -KILL "$BACKGROUND"
	wait "$BACKGROUND" 2>/dev/null || true
	read -r samples named whole < <("$grunning" report ours.pb.gz --folded --value samples | judge)
	read -r _ perf_named perf_whole < <(perf script -i perf.data -F ip,sym --no-inline \
		--max-stack 512 2>/dev/null | awk 'NF { $1 = ""; stack = substr($0, 2) (stack ? ";" : "") stack }
			!NF && stack { print stack, 1; stack = "" }' | judge)
	rm -f "/tmp/perf-$BACKGROUND.map"
	BACKGROUND=
	if $2; then
		target "$1: named leaves" "$named" % '>=' 99 1
	else
		figure "$1: named leaves, with no debug package" "$named" %
	fi
	beside_perf "$1: named leaves" "$named" "$perf_named" "$samples"
	target "$1: whole stacks" "$whole" % '>=' 99 1
	beside_perf "$1: whole stacks" "$whole" "$perf_whole" "$samples"
}

# has_debug_file PROGRAM: prints true or false.
has_debug_file() {
	local id

	id=$(readelf -n "$1" | sed -n 's/.*Build ID: //p')
	[[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] && echo true || echo false
}

# The server refuses to run as root. Its JIT is off: no file has rules or names for that code.
as_user=()
((EUID)) || as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
chmod a+x "$SCRATCH"
mkdir -m 777 cluster
"${as_user[@]}" "$postgres/initdb" --no-sync cluster/data >initdb.log 2>&1
echo 'SELECT count(DISTINCT md5(a::text || b)) FROM generate_series(1, 3000) a,' \
	'generate_series(1, 3000) b GROUP BY a % 7' >query.sql
# shellcheck disable=SC2016
start_background "${as_user[@]}" sh -c 'exec "$0" --single -D cluster/data -c jit=off postgres <query.sql' \
	"$postgres/postgres" >postgres.log 2>&1
compare PostgreSQL "$(has_debug_file "$postgres/postgres")"

start_background redis-server --port 0 --unixsocket "$SCRATCH/redis" --save '' >redis.log
until [[ -S redis ]]; do sleep 0.1; done
timeout 4 redis-benchmark -s redis -l -P 64 -r 10000 -t set,get,lpush,lpop,zadd -q >clients.log 2>&1 &
clients=$!
compare Redis "$(has_debug_file "$(command -v redis-server)")"
wait "$clients" || true

start_background /usr/bin/python3 -c 'import json, re
while True: sorted(re.findall(r"\d+", json.dumps({str(i): [i] * 5 for i in range(2000)})), key=int)'
compare Python "$(has_debug_file /usr/bin/python3)"

start_background node --perf-basic-prof -e 'const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
	for (;;) JSON.parse(JSON.stringify(Array.from({ length: 2000 }, (_, i) => ({ i, f: fib(i % 14) }))))
		.sort((a, b) => a.f - b.f)'
compare Node.js true

GOTOOLCHAIN=local "$go" build -o chain "$subjects/chain.go"
start_background ./chain endless
compare Go true

rustc -O -o wheel "$subjects/wheel.rs"
start_background ./wheel endless
compare Rust true
