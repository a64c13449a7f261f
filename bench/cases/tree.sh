# a spawn tree with a million leaves on two workers, per leaf
# shellcheck shell=bash
#
# Each thread spawns ten and adds up their results, down to a million leaves.

leaves=1000000
build_go
export GRUNNING_WORKERS=2 GOMAXPROCS=2
race $leaves grunning "./micro tree $leaves" Go "./go tree $leaves" \
	"patched Go" "./go-patched tree $leaves"
ratio grunning Go '<=' 1
