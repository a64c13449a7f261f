# Northwind's views 50 times, accounted and scheduler CPU against getrusage
# shellcheck shell=bash
#
# grunning-sql --repeat 50 over Northwind's 16 views. It needs the data in ../shared/data/sql.

data=$TOP/../shared/data/sql
sql=$BUILD/tools/grunning-sql
[[ -d $data ]] || skip "no $data"
[[ -x $sql ]] || skip "grunning-sql is not built"

total() {
	sed -n "s/^  \"$1_cpu_ns\": \([0-9]*\).*/\1/p" "$SCRATCH/northwind"
}

for workers in 1 2; do
	GRUNNING_WORKERS=$workers "$sql" --json --repeat 50 "$data"/northwind_{create,views}.sql \
		>"$SCRATCH/northwind"
	for part in accounted scheduler process; do
		figure "workers: $workers, $part" "$(calc "$(total $part) / 1e6")" ms
	done
	gap=$(calc "100 * (1 - ($(total accounted) + $(total scheduler)) / $(total process))")
	target "workers: $workers, unexplained" "${gap#-}" % '<=' 2
done
