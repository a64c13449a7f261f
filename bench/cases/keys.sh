# threads add to the load of 100,000 keys
# shellcheck shell=bash

count=5000000
race $count "an addition from 1 thread" "./keys $count 1" "an addition from 2 threads" "./keys $count 2" \
	"an addition from 16 threads" "./keys $count 16"
