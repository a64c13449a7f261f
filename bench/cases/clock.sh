# a thread reads its own clock
# shellcheck shell=bash

reads=20000000
build_go
race $reads "grunning_time()" "./micro clock $reads" "grunning_cpu_time()" "./micro cpu-clock $reads" \
	"patched Go" "./go-patched clock $reads"
ratio "grunning_time()" "patched Go" '<=' 0.55
ratio "grunning_cpu_time()" "patched Go" '<=' 0.55
