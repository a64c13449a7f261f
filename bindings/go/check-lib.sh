# What check, lint and evidence share. They run in this folder.
# shellcheck shell=bash

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The C build's compiler may have a sanitizer's flags, and conda's Go names none.
export CC=gcc CGO_ENABLED=0 GOTOOLCHAIN=local GOFLAGS=-buildvcs=false GOPROXY=off GOWORK=off
unset GOROOT GRUNNING_CLOCK GRUNNING_CPU_CLOCK
PATH=$PATH:${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/grunning/prometheus

# use_go COMMAND: sets go, version and overlay.
use_go() {
	go=$1
	unset GOEXPERIMENT
	[[ $("$go" env GOCACHE) != off && -w ${HOME:-/nonexistent} ]] || export GOCACHE=$scratch/cache
	version=$("$go" env GOVERSION)
	# There, iter.Pull is an experiment.
	[[ $version != go1.22* ]] || export GOEXPERIMENT=rangefunc
	overlay=$("$go" run ./cmd/overlay -o "$scratch")
}

# go_test_hooked ARGUMENT...: `go test` under the overlay. lint does the vetting.
go_test_hooked() {
	GRUNNING_TEST_SUPPORTED=true "$go" test -overlay "$overlay" -vet=off -count=1 "$@"
}
