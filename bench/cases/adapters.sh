# what the adapters add to a switch, and how they bill a 3:1 workload
# shellcheck shell=bash
#
# Two green threads take turns, with and without the adapter. The difference for each switch is
# given in bare reads of the CPU's counter. Then one does three times the other's work in each turn.

[[ -x adapted-fiber && -x adapted-st ]] || skip "configure left out an adapter"

count=2000000

# added LABEL SWITCHES_PER_OPERATION
added() {
	local cost

	cost=$(calc "(${RESULT[$1 adapted]} - ${RESULT[$1]}) / $2")
	target "$1: the adapter adds to a switch" \
		"$(calc "$cost / ${RESULT[bare counter read]}")" reads '<=' 3
}

# billed LABEL COMMAND...
billed() {
	local split

	split=$("${@:2}")
	target "$1: error in billing 3:1" "$(calc "100 * sqrt(($split / 3 - 1) ^ 2)")" % '<=' 2
}

race $((4 * count)) "bare counter read" "./floor counter $((4 * count))"
race $count \
	"Boost.Fiber yield" "./adapted-fiber plain yield $count" \
	"Boost.Fiber yield adapted" "./adapted-fiber adapted yield $count" \
	"Boost.Fiber wait" "./adapted-fiber plain wait $count" \
	"Boost.Fiber wait adapted" "./adapted-fiber adapted wait $count" \
	"State Threads wait" "./adapted-st plain $count" \
	"State Threads wait adapted" "./adapted-st adapted $count"

# Boost's dispatcher is a fiber too. It runs after every second yield here, and after every wait.
added "Boost.Fiber yield" 1.5
added "Boost.Fiber wait" 2
added "State Threads wait" 1

billed Boost.Fiber ./adapted-fiber adapted split 2000
billed "State Threads" ./adapted-st split 2000
