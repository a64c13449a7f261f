# the modes that containers and some virtual machines fall back to
# shellcheck shell=bash
#
# "No perf" is GRUNNING_CPU_CLOCK=threshold. "No counter" is that and GRUNNING_CLOCK=monotonic, which
# reads CLOCK_MONOTONIC as patched Go always does.

threshold="env GRUNNING_CPU_CLOCK=threshold"
for each in yield:2000000 handoff:1500000 spawn:800000 cpu-clock:5000000; do
	operation=${each%:*} count=${each#*:}
	race "$count" "$operation: default" "env ./micro $operation $count" \
		"$operation: no perf" "$threshold ./micro $operation $count" \
		"$operation: no counter" "$threshold GRUNNING_CLOCK=monotonic ./micro $operation $count"
done
