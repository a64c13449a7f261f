# spawn a thread and join it
# shellcheck shell=bash
#
# A thread spawns another that does next to nothing, and joins it.

race_peers spawn 1000000 0.20
count_beside_fiber '' 30000 spawn
