# What the cases of Rust, Python and Asio share.
# shellcheck shell=bash

# shellcheck source=tests/bindings/lib.sh
source "$TOP/tests/bindings/lib.sh"

# split_error LABEL CPUS COMMAND...: for a program that prints the ratio of two tenants' bills.
split_error() {
	local split

	split=$(beside_busy_process "${@:2}")
	target "$1: error in billing 3:1 beside a busy process" \
		"$(calc "100 * sqrt((${split% *} / 3 - 1) ^ 2)")" % '<=' 2
}

# plain_and_billed LABEL COUNT COMMAND [LABEL COMMAND]...
#
# As `race`, for a program that takes "plain" or "billed" and COUNT, and prints its own time for an
# operation. Sets RESULT[LABEL] and RESULT[LABEL billed]. The further commands take turns with it.
plain_and_billed() {
	take_turns "$1" "$3 plain $2" "$1 billed" "$3 billed $2" "${@:4}"
	show ns 1 "$1" "$1 billed"
}

# added_reads LABEL COUNT COMMAND: also shows what billing adds, in bare reads of the CPU's counter.
added_reads() {
	local counter="$1: bare counter read" reads=5000000

	plain_and_billed "$@" "$counter" "timed $reads ./floor counter $reads"
	show ns 1 "$counter"
	target "$1: billing adds" "$(paired '(a - b) / c' "$1 billed" "$1" "$counter")" reads '<=' 4
}
