# ping-pong on unbuffered channels, per hand-off
# shellcheck shell=bash

race_peers handoff 4000000
