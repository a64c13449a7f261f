# ns per yield among more and more threads
# shellcheck shell=bash

# Timed inside the process: at the top end, making the threads takes longer than the yields.
yield_among() {
	for _ in 1 2 3; do "$1" yield 1000000 "$2"; done | median
}

build_go
printf '  %8s %14s %14s %14s %14s\n' threads grunning Boost.Fiber Go "patched Go"
for threads in 10 100 1000 10000 100000; do
	row=()
	for program in ./micro ./fiber ./go ./go-patched; do
		row+=("$(yield_among $program $threads)")
	done
	printf '  %8d %14.1f %14.1f %14.1f %14.1f\n' $threads "${row[@]}"
done
