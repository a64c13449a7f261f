# weights, rates and limits, and what it costs to ask about them
# shellcheck shell=bash
#
# Three tenants that weigh 1, 2 and 4 compute for 2 s on two workers, and one has 100 times the
# threads of the others. The figure is the largest distance of a share from 1/7, 2/7 and 4/7. Hogs
# reach no checkpoint. A rate is measured over 1 s, once its burst is spent.
#
# A runaway's figure is the costliest of ten executions on one worker and ten on two, each beside a
# query that must finish. With slow steps, the progress handler is called only after tens of ms.

# shares LABEL MODE THREADS THREADS THREADS
shares() {
	local got one two four off

	got=$(GRUNNING_WORKERS=2 ./control "${@:2}")
	read -r one two four <<<"$got"
	target "weights 1:2:4, $1: error" "$(
		for off in "$one - 100 / 7" "$two - 200 / 7" "$four - 400 / 7"; do
			calc "sqrt(($off) ^ 2)"
		done | sort -g | tail -n 1
	)" points '<=' 3
}

shares "200, 2 and 2 threads" share 200 2 2
shares "2, 2 and 200 threads" share 2 2 200
shares "200, 2 and 2 hogs" share-hogs 200 2 2
figure "8 hogs at a rate of 25% get" "$(GRUNNING_WORKERS=2 ./control throttle-hogs 8)" %

count=10000000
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
