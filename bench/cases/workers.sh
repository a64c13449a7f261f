# eight copies of each operation at once, on one worker and on two
# shellcheck shell=bash
#
# Wall time divided by all the operations, so perfect scaling halves it. Boost.Fiber's default
# scheduler and State Threads use one core, and are left out.

build_go
for each in yield:2000000 handoff:1200000 spawn:600000; do
	operation=${each%:*} count=${each#*:}
	contenders=()
	for workers in 1 2; do
		contenders+=(
			"$operation with workers=$workers: grunning"
			"env GRUNNING_WORKERS=$workers ./micro crowd-$operation $count"
			"$operation with workers=$workers: patched Go"
			"env GOMAXPROCS=$workers ./go-patched crowd-$operation $count"
		)
	done
	race "$count" "${contenders[@]}"
done
