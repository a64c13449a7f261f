# shellcheck shell=bash
# The checks that Rust, Python and Asio have in common. `make check` runs them in the build folder.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$PWD
# shellcheck source=tests/bindings/lib.sh
source "$TOP/tests/bindings/lib.sh"

fail() {
	echo "not ok - $*"
	exit 1
}

# skip_all WHAT REASON
skip_all() {
	[[ ${GRUNNING_TEST_STRICT-} != 1 ]] || fail "$1 may not be skipped, but $2"
	echo "ok - $1 # SKIP $2"
	exit 77
}

# require_configured WHAT CONDITIONAL
require_configured() {
	is_configured "$2" || skip_all "$1" "configure left it out"
}

# require_no_sanitizer WHAT
require_no_sanitizer() {
	[[ $(setting CFLAGS) != *-fsanitize* ]] ||
		skip_all "$1" "its programs are not linked with this build's sanitizer"
}

# expect WHAT PATTERN TEXT: a line matches.
expect() {
	grep -qE -- "$2" <<<"$3" || fail "$1: no '$2' in:"$'\n'"$3"
}

# check_page PAGE FILE: the page's first block in the file's language is that file.
check_page() {
	awk '/^```/ && inside { exit } inside; /^```(rust|python|cpp)$/ { inside = 1 }' "$TOP/$1" |
		cmp - "$TOP/$2" || fail "the example in $1 is not $2"
	echo "ok - the example in $1 is $2"
}

# check_tenants HOST CPUS ROUNDS COMMAND...
#
# `COMMAND ROUNDS` has the tenants heavy and light work 3:1, and prints the ratio of their bills and
# that of their work by the kernel's clock.
check_tenants() {
	local split

	split=$(beside_busy_process "$2" "${@:4}" "$3") || fail "$1: the tenants' program failed"
	awk '{ exit !($1 > 0.98 * $2 && $1 < 1.02 * $2 && $2 > 2.5 && $2 < 3.5) }' <<<"$split" ||
		fail "$1: billed and worked: $split"
	echo "ok - $1 bills 3:1 through nested tasks beside a busy process (billed and worked: $split)"

	if [[ ! -x grunning ]]; then
		echo "ok - grunning record and top on $1 # SKIP the profiler is not built"
		return
	fi
	check_record "$1" "${@:4}" "$((($3 + 3) / 4))"
	check_top "$1" "${@:4}" 100000
}

# RECORD_PRELOAD may name a library to load at the start.
check_record() (
	profile=$(mktemp)
	trap 'rm -f "$profile"' EXIT
	[[ ! ${RECORD_PRELOAD-} ]] || export LD_PRELOAD=$RECORD_PRELOAD
	timeout 100 ./grunning record -q -F 999 -o "$profile" -- "${@:2}" >/dev/null || fail "record $1"
	stacks=$(./grunning report "$profile" --folded --by account)
	expect "record $1" '^heavy[;/]' "$stacks"
	expect "record $1" '^light[;/]' "$stacks"
	echo "ok - grunning record splits $1 by tenant"
)

# Yama lets a user read only the memory of a descendant.
check_top() (
	if ((EUID != 0)) && grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope; then
		echo "ok - grunning top shows $1 # SKIP ptrace_scope forbids it"
		return
	fi
	"${@:2}" &
	trap 'kill $!' EXIT
	# A tenant's row, with a total that is not zero.
	heavy='[0-9][mun]?s +heavy$' light='[0-9][mun]?s +light$'
	for ((attempt = 0; attempt < 100; attempt++)); do
		screen=$(./grunning top -p $! --once -i 200ms 2>&1) || sleep 0.1
		! grep -qE "$heavy" <<<"$screen" || ! grep -qE "$light" <<<"$screen" || break
	done
	expect "top $1" "$heavy" "$screen"
	expect "top $1" "$light" "$screen"
	echo "ok - grunning top shows the tenants of $1"
)
