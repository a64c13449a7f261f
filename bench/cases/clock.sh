# a thread reads its own clock
# shellcheck shell=bash
#
# One thread reads a clock in a loop, through the shared library. Boost.Fiber has no such clock.

reads=8000000
build_go
race $reads "grunning_time()" "./micro clock $reads" "grunning_cpu_time()" "./micro cpu-clock $reads" \
	"patched Go" "./go-patched clock $reads" "bare counter read" "./floor counter $reads"
for clock in "grunning_time()" "grunning_cpu_time()"; do
	ratio "$clock" "patched Go" '<=' 0.55
	ratio "$clock" "bare counter read" '<=' 1.2
done
figure "grunning_time(), instructions" "$(instructions 500000 ./micro clock COUNT)" '' 0
figure "grunning_cpu_time(), instructions" "$(instructions 500000 ./micro cpu-clock COUNT)" '' 0
