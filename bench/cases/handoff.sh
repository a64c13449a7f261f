# ping-pong on unbuffered channels, per hand-off
# shellcheck shell=bash
#
# Two threads pass a counter back and forth over two unbuffered channels. A round trip is two
# hand-offs.

race_peers handoff 2000000 0.40
count_beside_fiber '' 50000 handoff
