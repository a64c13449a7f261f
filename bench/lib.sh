# What a case may use. It also has TOP (the sources), BUILD, and SCRATCH (a temporary folder).
# shellcheck shell=bash

shopt -s inherit_errexit

ROUNDS=${ROUNDS:-5}

# One processor each, unless a case says otherwise.
export GRUNNING_WORKERS=1 GOMAXPROCS=1

# The CPUs that we may use.
mapfile -t CORES < <(awk -F '[\t,]' '/^Cpus_allowed_list/ {
	for (i = 2; i <= NF; i++) {
		n = split($i, range, "-")
		for (core = range[1]; core <= range[n]; core++)
			print core
	}
}' /proc/self/status)
export CORES

# Results by label.
declare -A RESULT

# calc EXPRESSION
calc() {
	awk "BEGIN { printf \"%.10g\n\", $1 }"
}

# Of the numbers on standard input.
median() {
	sort -g | awk '{ v[NR] = $1 }
		END { if (!NR) exit 1; print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

least() {
	sort -g | sed -n 1p
}

# row LABEL VALUE UNIT DECIMALS TARGET VERDICT: prints a result, and keeps it for bench/publish.
row() {
	local value

	[[ $2 =~ ^-?[0-9] ]] || { echo "no figure for $1" >&2; return 1; }
	value=$(printf %.*f "$4" "$2")
	printf '  %-58s %12s %-6s %s\n' "$1" "$value" "$3" "${5:+target $5 $6}"
	printf '%s\t%s\t%s\t%s\t%s\n' "$1" "$value" "$3" "$5" "$6" >>"$SCRATCH/rows"
}

# figure LABEL VALUE UNIT [DECIMALS]
figure() {
	row "$1" "$2" "$3" "${4:-1}" '' ''
}

# target LABEL VALUE UNIT COMPARISON LIMIT [DECIMALS], as in: target "ours / Go" 0.3 x '<=' 0.5
target() {
	local verdict=MISSED

	[[ ! $2 =~ ^-?[0-9] || $(calc "($2 $4 $5)") == 0 ]] || verdict=held
	row "$1" "$2" "$3" "${6:-2}" "$4 $5" $verdict
}

# ratio LABEL LABEL COMPARISON LIMIT: a target for the quotient of two results.
ratio() {
	target "$1 / $2" "$(calc "${RESULT[$1]} / ${RESULT[$2]}")" x "$3" "$4"
}

# skip REASON
skip() {
	echo "  skipped: $1"
	printf 'skipped: %s\t\t\t\t\n' "$1" >>"$SCRATCH/rows"
	exit 0
}

# race OPERATIONS LABEL COMMAND [LABEL COMMAND]...
#
# Times whole processes, and sets RESULT[LABEL] to the best run in ns per operation. The commands
# take turns. A neighbour on the core slows a run by half or not at all, so medians would compare
# one program's slow runs with another's fast ones.
race() {
	local operations=$1 labels=() commands=() label round seconds

	for ((round = 2; round < $#; round += 2)); do
		labels+=("${!round}")
		commands+=(--command-name "${!round}" "${*:round+1:1}")
	done
	: >"$SCRATCH/race"
	for ((round = 0; round < 3 * ROUNDS; round++)); do
		hyperfine --shell=none --style=none --runs 1 --export-csv "$SCRATCH/round" \
			"${commands[@]}"
		cat "$SCRATCH/round" >>"$SCRATCH/race"
	done
	for label in "${labels[@]}"; do
		seconds=$(awk -F , -v label="$label" '$1 == label { print $2 }' "$SCRATCH/race" | least)
		RESULT[$label]=$(calc "$seconds * 1e9 / $operations")
		figure "$label" "${RESULT[$label]}" ns
	done
}

# race_peers OPERATION COUNT [LABEL COMMAND]...
#
# All five run one operation, and ours has the same two targets in each.
race_peers() {
	build_go
	race "$2" grunning "./micro $1 $2" Boost.Fiber "./fiber $1 $2" "State Threads" "./st $1 $2" \
		Go "./go $1 $2" "patched Go" "./go-patched $1 $2" "${@:3}"
	ratio grunning Boost.Fiber '<=' 0.5
	ratio grunning "patched Go" '<=' 0.25
}

# Makes ./go and ./go-patched.
build_go() {
	local go build

	[[ ! -e $SCRATCH/go-built ]] || return 0
	go=$("$TOP/scripts/deps" --go) || { echo "no Go; run scripts/deps bench" >&2; return 1; }
	build=(env CGO_ENABLED=0 GOTOOLCHAIN=local "$go" build -C "$TOP/bench/peers/go" -buildvcs=false)
	"$TOP/bench/peers/patch-go" "$("$go" env GOROOT)" "$PWD/go-overlay"
	"${build[@]}" -o "$PWD/go"
	"${build[@]}" -o "$PWD/go-patched" -tags patched -overlay "$PWD/go-overlay/overlay.json"
	: >"$SCRATCH/go-built"
}

# The id of one process that runs behind a case. It is stopped when the case ends, if not before.
BACKGROUND=

# start_background COMMAND...
start_background() {
	"$@" &
	BACKGROUND=$!
}

stop_background() {
	[[ $BACKGROUND ]] || return 0
	kill "$BACKGROUND" 2>/dev/null || true
	wait "$BACKGROUND" 2>/dev/null || true
	BACKGROUND=
}
trap stop_background EXIT
