# What a case may use. It also has TOP (the sources), BUILD, and SCRATCH (a temporary folder).
# shellcheck shell=bash

shopt -s inherit_errexit

ROUNDS=${ROUNDS:-15}

# For programs that run for seconds.
export LONG_ROUNDS=$(((ROUNDS + 2) / 3))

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

# Results by label: one number for each round, with spaces between.
declare -A RESULT

# calc EXPRESSION
calc() {
	awk "BEGIN { printf \"%.10g\n\", $1 }"
}

# quartiles VALUES: prints the median, and for several values the lower and the upper quartile.
quartiles() {
	awk '{ for (i = 1; i <= NF; i++) print $i }' <<<"$1" | sort -g | awk '
		function at(share, place, low) {
			low = int(place = 1 + share * (NR - 1))
			return v[low] + (place - low) * (v[low + (place > low)] - v[low])
		}
		!/^-?[0-9]/ { bad = 1 }
		{ v[NR] = $1 }
		END {
			if (bad || !NR)
				exit 1
			printf NR == 1 ? "%.10g\n" : "%.10g %.10g %.10g\n", at(0.5), at(0.25), at(0.75)
		}'
}

# Of the numbers on standard input.
median() {
	quartiles "$(cat)" | cut -d ' ' -f 1
}

# paired EXPRESSION LABEL...: its value in each round, where a, b and c are those labels' results.
paired() {
	local label

	for label in "${@:2}"; do
		echo "${RESULT[$label]}"
	done | awk 'NR > 1 && NF != rounds { exit 1 }
		{ rounds = NF; for (i = 1; i <= NF; i++) v[NR, i] = $i }
		END {
			for (i = 1; NF == rounds && i <= rounds; i++) {
				a = v[1, i]; b = v[2, i]; c = v[3, i]
				printf "%.10g ", '"$1"'
			}
		}'
}

# row LABEL VALUES UNIT DECIMALS [COMPARISON LIMIT]
#
# Prints the median of the values with their quartiles, and keeps that for bench/publish.py.
row() {
	local summary middle low high value spread='' goal=${5:+$5 $6} verdict=''

	summary=$(quartiles "$2") || { echo "no figure for $1" >&2; return 1; }
	read -r middle low high <<<"$summary"
	value=$(printf %.*f "$4" "$middle")
	[[ ! $low ]] || spread=$(printf '%.*f to %.*f' "$4" "$low" "$4" "$high")
	if [[ $goal ]]; then
		verdict=held
		[[ $(calc "($middle $goal)") == 1 ]] || verdict=MISSED
	fi
	printf '  %-58s %10s %-6s %-18s %s\n' "$1" "$value" "$3" "${spread:+($spread)}" \
		"${goal:+target $goal $verdict}"
	printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$value" "$3" "$goal" "$verdict" "$spread" \
		>>"$SCRATCH/rows"
}

# figure LABEL VALUES UNIT [DECIMALS]
figure() {
	row "$1" "$2" "$3" "${4:-1}"
}

# target LABEL VALUES UNIT COMPARISON LIMIT [DECIMALS], as in: target "ours / Go" 0.3 x '<=' 0.5
target() {
	row "$1" "$2" "$3" "${6:-2}" "$4" "$5"
}

# show UNIT DECIMALS LABEL...: a figure for each of those results.
show() {
	local label

	for label in "${@:3}"; do
		figure "$label" "${RESULT[$label]}" "$1" "$2"
	done
}

# ratio LABEL LABEL [COMPARISON LIMIT]: the quotient of two results, round by round.
ratio() {
	row "$1 / $2" "$(paired 'a / b' "$1" "$2")" x 2 "${@:3}"
}

# skip REASON
skip() {
	echo "  skipped: $1"
	printf 'skipped: %s\t\t\t\t\t\n' "$1" >>"$SCRATCH/rows"
	exit 0
}

# take_turns LABEL COMMAND [LABEL COMMAND]...
#
# In each round, runs every command once, split at spaces. A line of its output that is only a
# number joins RESULT[LABEL], and a number followed by a name joins RESULT[LABEL: NAME].
take_turns() {
	local round turn command value name

	for ((round = 0; round < ROUNDS; round++)); do
		for ((turn = 1; turn < $#; turn += 2)); do
			read -ra command <<<"${*:turn+1:1}"
			"${command[@]}" >"$SCRATCH/turn"
			while read -r value name; do
				RESULT[${!turn}${name:+: $name}]+="$value "
			done <"$SCRATCH/turn"
		done
	done
}

# timed OPERATIONS COMMAND...: for take_turns, the whole process's wall time in ns per operation.
timed() {
	hyperfine --shell=none --show-output --runs 1 --command-name run \
		--export-csv "$SCRATCH/timed" "${*:2}" >/dev/null
	awk -F , -v operations="$1" 'NR == 2 {
		print $2 * 1e9 / operations
		print ($5 + $6) / $2, "CPUs busy"
	}' "$SCRATCH/timed"
}

# race OPERATIONS LABEL COMMAND [LABEL COMMAND]...: times whole processes in turns, and shows that.
race() {
	local labels=() turns=() turn

	for ((turn = 2; turn < $#; turn += 2)); do
		labels+=("${!turn}")
		turns+=("${!turn}" "timed $1 ${*:turn+1:1}")
	done
	take_turns "${turns[@]}"
	show ns 1 "${labels[@]}"
}

# instructions NUMBER COMMAND...
#
# Prints the instructions in one operation, in all threads. The command runs under callgrind with
# the word COUNT replaced by NUMBER, and then by three times that. The difference leaves out the
# start and the end. What the two runs print is left in $SCRATCH/counted.
instructions() {
	local number totals=() command=("${@:2}")

	for number in "$1" $((3 * $1)); do
		LD_PRELOAD=$BUILD/bench/slow-clock.so valgrind --tool=callgrind --quiet --fair-sched=yes \
			--callgrind-out-file="$SCRATCH/callgrind" "${command[@]/#COUNT/$number}" || return
		totals+=("$(sed -n 's/^totals: //p' "$SCRATCH/callgrind")")
	done >"$SCRATCH/counted"
	((totals[1] > totals[0])) || { echo "too few operations to count: ${command[*]}" >&2; return 1; }
	calc "(${totals[1]} - ${totals[0]}) / (2 * $1)"
}

# count_beside_fiber PREFIX NUMBER OPERATION [LIMIT]: instructions, for ours and for Boost.Fiber.
count_beside_fiber() {
	row "${1}grunning, instructions" "$(instructions "$2" ./micro "$3" COUNT)" '' 0 ${4:+'<=' "$4"}
	figure "${1}Boost.Fiber, instructions" "$(instructions "$2" ./fiber "$3" COUNT)" '' 0
}

# race_peers OPERATION COUNT LIMIT [LABEL COMMAND]...
#
# All five run one operation. LIMIT is the target for our time over Boost.Fiber's.
race_peers() {
	build_go
	race "$2" grunning "./micro $1 $2" Boost.Fiber "./fiber $1 $2" "State Threads" "./st $1 $2" \
		Go "./go $1 $2" "patched Go" "./go-patched $1 $2" "${@:4}"
	ratio grunning Boost.Fiber '<=' "$3"
	ratio grunning "patched Go" '<=' 0.25
}

# Makes ./go and ./go-patched.
build_go() {
	local go compile

	[[ ! -e $SCRATCH/go-built ]] || return 0
	go=$("$TOP/scripts/deps" --go) || { echo "no Go; run scripts/deps bench" >&2; return 1; }
	compile=(env CGO_ENABLED=0 GOTOOLCHAIN=local "$go" build -C "$TOP/bench/peers/go" -buildvcs=false)
	"$TOP/bench/peers/patch-go" "$("$go" env GOROOT)" "$PWD/go-overlay"
	"${compile[@]}" -o "$PWD/go"
	"${compile[@]}" -o "$PWD/go-patched" -tags patched -overlay "$PWD/go-overlay/overlay.json"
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
