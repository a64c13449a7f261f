# a million sleeping threads, memory each with page tables
# shellcheck shell=bash
#
# Growth of resident memory and page tables, for a million threads asleep on default stacks.

(($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) > 8 << 20)) || skip "needs 8 GiB free"
build_go
ours=$(./sleepers 1000000)
theirs=$(./go sleepers 1000000)
target grunning "$ours" bytes '<=' 6144 0
figure Go "$theirs" bytes 0
