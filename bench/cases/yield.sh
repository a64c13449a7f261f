# two threads yield to each other
# shellcheck shell=bash

race_peers yield 5000000 floor "./floor switch 5000000"
ratio grunning floor '<=' 1.5
