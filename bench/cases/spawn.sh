# spawn a thread and join it
# shellcheck shell=bash

race_peers spawn 1500000
