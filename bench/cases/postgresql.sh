# pg_grunning on pgbench's tables: accuracy, cost, and how soon the limit stops a query
# shellcheck shell=bash
#
# A million accounts, on two CPUs, with JIT off. The kernel's figure is all the CPU time of the
# backend and of its workers, from fork to exit, so it also holds the planning that the nodes leave
# out. Crowded means a busy process on each CPU. Costs are the backend's least CPU time in 10 or 20
# runs, taken in turns. The limit is 100 ms. The kernel gives the workers' time in ticks, so those
# rows span several runs. A small statement is a lookup by primary key from PL/pgSQL.

"$TOP/tests/adapters/postgresql/pg_measure.py" "$BUILD" >"$SCRATCH/postgresql"

while IFS=$'\t' read -r label value unit goal; do
	if [[ $label == skip ]]; then
		skip "$value"
	elif [[ $unit == version ]]; then
		figure "$label" "$value" '' 0
	elif [[ $goal ]]; then
		target "$label" "$value" "$unit" "${goal% *}" "${goal#* }"
	else
		figure "$label" "$value" "$unit"
	fi
done <"$SCRATCH/postgresql"
