# steps backwards of the running-time clock, in 5 s beside a collector
# shellcheck shell=bash
#
# On two workers, one thread reads its running time while another calls runtime.GC(), or stops and
# starts the world.

build_go
export GRUNNING_WORKERS=2 GOMAXPROCS=2

result=$(./go-patched backsteps 5)
read -r reads scans steps longest <<<"$result"
figure "patched Go: $reads reads, $scans collections" "$steps" steps 0
figure "patched Go: longest step" "$(calc "$longest / 1e6")" ms 3

result=$(./backsteps 5)
read -r reads scans steps longest <<<"$result"
target "grunning: $reads reads, $scans world stops" "$steps" steps == 0 0
