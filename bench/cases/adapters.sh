# what the adapters add to a switch, and how they bill a 3:1 workload
# shellcheck shell=bash
#
# Two green threads take turns, with and without the adapter. The difference for each switch is
# given in bare reads of the CPU's counter. Then one does three times the other's work in each turn.

[[ -x adapted-fiber && -x adapted-st ]] || skip "configure left out an adapter"

count=1000000
reads=8000000

# added LABEL SWITCHES_PER_OPERATION
added() {
	target "$1: the adapter adds to a switch" \
		"$(paired "(a - b) / $2 / c" "$1 adapted" "$1" "bare counter read")" reads '<=' 3
}

# billed LABEL COMMAND...
billed() {
	local split

	split=$("${@:2}")
	target "$1: error in billing 3:1" "$(calc "100 * sqrt(($split / 3 - 1) ^ 2)")" % '<=' 2
}

take_turns "bare counter read" "timed $reads ./floor counter $reads" \
	"Boost.Fiber yield" "timed $count ./adapted-fiber plain yield $count" \
	"Boost.Fiber yield adapted" "timed $count ./adapted-fiber adapted yield $count" \
	"Boost.Fiber wait" "timed $count ./adapted-fiber plain wait $count" \
	"Boost.Fiber wait adapted" "timed $count ./adapted-fiber adapted wait $count" \
	"State Threads wait" "timed $((2 * count)) ./adapted-st plain $((2 * count))" \
	"State Threads wait adapted" "timed $((2 * count)) ./adapted-st adapted $((2 * count))"
show ns 1 "bare counter read" {"Boost.Fiber "{yield,wait},"State Threads wait"}{," adapted"}

# Boost's dispatcher is a fiber too. It runs after every second yield here, and after every wait.
added "Boost.Fiber yield" 1.5
added "Boost.Fiber wait" 2
added "State Threads wait" 1

billed Boost.Fiber ./adapted-fiber adapted split 2000
billed "State Threads" ./adapted-st split 2000
