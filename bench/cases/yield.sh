# two threads yield to each other
# shellcheck shell=bash

race_peers yield 5000000
