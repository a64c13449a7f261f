# What the cases of Rust, Python and Asio share.
# shellcheck shell=bash disable=SC2004,SC2034 # RESULT is lib.sh's table.

# shellcheck source=tests/bindings/lib.sh
source "$TOP/tests/bindings/lib.sh"

# split_error LABEL CPUS COMMAND...: for a program that prints the ratio of two tenants' bills.
split_error() {
	local split

	split=$(beside_busy_process "${@:2}")
	target "$1: error in billing 3:1 beside a busy process" \
		"$(calc "100 * sqrt((${split% *} / 3 - 1) ^ 2)")" % '<=' 2
}

# plain_and_billed LABEL COUNT COMMAND...
#
# As `race`, for a program that takes "plain" or "billed" and COUNT, and prints its own time for an
# operation. Sets RESULT[LABEL] and RESULT[LABEL billed].
plain_and_billed() {
	local round plain='' billed=''

	for ((round = 0; round < 3 * ROUNDS; round++)); do
		plain+=$("${@:3}" plain "$2")$'\n'
		billed+=$("${@:3}" billed "$2")$'\n'
	done
	RESULT[$1]=$(printf %s "$plain" | least)
	RESULT[$1 billed]=$(printf %s "$billed" | least)
	figure "$1" "${RESULT[$1]}" ns
	figure "$1 billed" "${RESULT[$1 billed]}" ns
}

# added_reads LABEL: what billing added in plain_and_billed, in bare reads of the CPU's counter.
added_reads() {
	[[ ${RESULT[bare counter read]-} ]] || race 8000000 "bare counter read" "./floor counter 8000000"
	target "$1: billing adds" \
		"$(calc "(${RESULT[$1 billed]} - ${RESULT[$1]}) / ${RESULT[bare counter read]}")" reads '<=' 4
}
