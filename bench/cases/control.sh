# shares and rates under hostile habits, limits, and what the policy costs
# shellcheck shell=bash
#
# On two workers, a tenant with a habit has weight 1 beside a sibling of 3, under a parent that has
# weight 2 beside another of 3. The figure is the larger distance from 25% of the parent and from 40%
# of all, over 3 s. Then the tenant is alone for 1.5 s, at a rate of 25% of a CPU. It has 8 threads, or
# 100,000 in the crowd. Hogs reach no checkpoint. One that enters makes an account for each request,
# and leaves it before it yields; one that hops yields from inside a far heavier account.
#
# Instructions are for each switch, since a yield to nobody would flatter the figure.
#
# A runaway's figure is the costliest of ten executions on one worker and ten on two, each beside a
# query that must finish. With slow steps, the progress handler is called only after tens of ms.

distance() {
	calc "sqrt(($1 - $2) ^ 2)"
}

for habit in computing hogging sleeping spawning entering hopping locking joining crowding; do
	got=$(GRUNNING_WORKERS=2 ./control share $habit)
	target "shares at two levels, $habit: error" \
		"$({ distance "${got% *}" 25 && distance "${got#* }" 40; } | sort -g | tail -n 1)" \
		points '<=' 2
	got=$(GRUNNING_WORKERS=2 ./control throttle $habit)
	target "a rate of 25%, $habit: error" "$(distance "4 * $got" 100)" % '<=' 5
done

# yields LABEL ACCOUNTS THREADS [NUMBER]
yields() {
	local number=${4:-50000} each few many

	each=$(instructions "$number" ./control yield "$2" "$3" COUNT)
	{ read -r few && read -r many; } <"$SCRATCH/counted"
	RESULT[$1]=$(calc "$each * 2 * $number / ($many - $few)")
	figure "$1" "${RESULT[$1]}" instr 0
}

yields "a plain yield" none 2
yields "beside an idle policy" idle 2
yields "2 accounts, no policy" bare 2
yields "2 accounts with policies" both 2
yields "10 with policies" both 10
yields "10,000 with policies" both 10000 500000 # Its start-up varies by ten million.
ratio "beside an idle policy" "a plain yield" '<=' 1.05
ratio "2 accounts with policies" "a plain yield" '<=' 1.5
ratio "10,000 with policies" "10 with policies" '<=' 3

count=3000000
race $count "time of a plain yield" "./control yield none 2 $count" \
	"time with policies" "./control yield both 2 $count"
count=8000000
race $count "budget check under 8 budgets" "./control check 8 $count" \
	"grt_pace() within its grant" "./control pace $count"

[[ -x $BUILD/tools/grunning-sql ]] || skip "configure left out grunning-sql"

# runaway LABEL EXPRESSION
runaway() {
	local endless='WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)' workers costliest

	echo "$endless SELECT sum($2) FROM c; $endless SELECT n FROM c LIMIT 10000;" >"$SCRATCH/w.sql"
	for workers in 1 2; do
		GRUNNING_WORKERS=$workers "$BUILD/tools/grunning-sql" --json --cpu-limit 50ms \
			--repeat 10 /dev/null "$SCRATCH/w.sql" 2>/dev/null || (($? == 1))
	done >"$SCRATCH/w.json"
	(($(grep -c '"error": "CPU limit' "$SCRATCH/w.json") == 20))
	(($(grep -c '"rows": 10000,.*"error": null' "$SCRATCH/w.json") == 20))
	costliest=$(sed -n 's/.*"cpu_ns": \([0-9]*\).*/\1/p' "$SCRATCH/w.json" | sort -n | tail -n 1)
	target "--cpu-limit 50ms stops $1 at" "$(calc "$costliest / 1e6")" ms '<=' 55
}

runaway "a recursive query" n
runaway "a query of slow steps" 'length(randomblob(200000 + n))'
