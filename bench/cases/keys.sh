# threads add to the load of 100,000 keys
# shellcheck shell=bash
#
# Wall time for each addition. Half of them go to one hot key, which must come out on top.

count=2000000
race $count "add to the load of a key from 1 thread" "./keys $count 1" \
	"add to the load of a key from 16 threads" "./keys $count 16"
