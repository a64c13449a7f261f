# what billing adds to a step in Python, and how it bills a 3:1 workload
# shellcheck shell=bash
#
# 100 tasks do nothing but yield to each other: without the package imported, and then each in its
# own account. Then two tenants work 3:1 through nested tasks and a thread pool, on one CPU that a
# busy process also wants.

# shellcheck source=bench/bindings.sh
source "$TOP/bench/bindings.sh"
is_configured BUILD_PYTHON || skip "configure left out the Python binding"

prepare_python
for host in asyncio uvloop gevent; do
	plain_and_billed "$host step" 30000 "$python $TOP/bindings/python/benchmarks/step.py $host"
	added=$(paired '100 * (a / b - 1)' "$host step billed" "$host step")
	if [[ $host == gevent ]]; then
		figure "$host step: billing adds" "$added" %
	else
		target "$host step: billing adds" "$added" % '<=' 10 1
	fi
	split_error $host 1 "$python" "$TOP/bindings/python/examples/tenants.py" $host 12
done
