# two threads yield to each other
# shellcheck shell=bash
#
# The floor of an accounted switch is the runtime's raw switch of stacks plus one bare read of the
# counter. In one loop with nothing else the CPU overlaps the two, and that is shown too.

count=4000000
race_peers yield $count 0.38 "raw switch" "./floor switch $count" \
	"bare counter read" "./floor counter $count" \
	"raw switch and counter read in one loop" "./floor both $count"
RESULT["floor"]=$(paired 'a + b' "raw switch" "bare counter read")
figure floor "${RESULT[floor]}" ns
ratio grunning floor '<=' 1.5
count_beside_fiber '' 100000 yield 140
