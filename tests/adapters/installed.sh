#!/bin/bash
# Installs the libraries in a temporary folder, builds a user's program for each adapter through
# pkg-config, and points grunning record and grunning top at it. `make check` runs it.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
grunning=$PWD/grunning
root=$(mktemp -d)
target=
trap '[[ ! $target ]] || kill "$target"; rm -rf "$root"' EXIT

# The compilers and flags of this build, so that sanitizers match.
setting() {
	sed -n "s/^$1 = //p" Makefile
}

fail() {
	echo "not ok - $*"
	exit 1
}

# expect WHAT PATTERN: standard input has a line that matches.
expect() {
	local text

	text=$(cat)
	grep -qE -- "$2" <<<"$text" || fail "$1: no '$2' in:"$'\n'"$text"
}

# build MODULE SOURCE COMPILER FLAGS
build() {
	local command module

	read -ra command <<<"$3 $4 $(setting LDFLAGS) -Wall -Wextra -Werror"
	read -ra module <<<"$(pkg-config --cflags --libs "$1")"
	"${command[@]}" -o "$root/$1" "$here/$2" "${module[@]}" -Wl,-rpath,"${module_libdir}"
	timeout 100 "$root/$1" 10 || fail "$1 bills 3:1"
	echo "ok - $1 builds through pkg-config and bills 3:1"
}

# record NAME HEAVY_THREAD STACK COMMAND...
record() {
	local profile=$root/$1.pb.gz

	timeout 100 "$grunning" record -q -F 499 -o "$profile" -- "${@:4}" || fail "record $1"
	"$grunning" report "$profile" --folded --by account | expect "$1" "^heavy;.*$3"
	"$grunning" report "$profile" --folded --by thread | expect "$1" "^$2;.*$3"
	"$grunning" report "$profile" --folded --by account | expect "$1" "^light;.*$3"
	echo "ok - grunning record names the accounts, threads and stacks of $1"
}

# Yama lets a user read only the memory of a descendant.
top() {
	local screen attempt

	if ((EUID != 0)) && grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope; then
		echo "ok - grunning top shows $1 # SKIP ptrace_scope forbids it"
		return
	fi
	"$root/$1" 3000 &
	target=$!
	for ((attempt = 0; attempt < 200; attempt++)); do
		screen=$("$grunning" top -p "$target" --once -i 200ms 2>&1) || sleep 0.1
		[[ $screen != *light-thread* ]] || break
	done
	kill "$target"
	wait "$target" || true
	target=
	expect "top $1" 'heavy-thread.* heavy' <<<"$screen"
	expect "top $1" 'light-thread.* light' <<<"$screen"
	echo "ok - grunning top shows $1"
}

MAKEFLAGS='' make DESTDIR="$root" install-libLTLIBRARIES install-pkgconfigDATA \
	install-grunningincludeHEADERS >"$root/log" 2>&1 || fail "install: $(cat "$root/log")"
PKG_CONFIG_PATH=$(dirname "$(find "$root" -name grunning.pc)")${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR=$root
module_libdir=$(dirname "$(find "$root" -name libgrunning.so)")

modules=()
if [[ $(find "$root" -name grunning-st.pc) ]]; then
	build grunning-st tenants_st.c "$(setting CC)" "$(setting CFLAGS)"
	modules+=(grunning-st)
fi
if [[ $(find "$root" -name grunning-boost-fiber.pc) ]]; then
	build grunning-boost-fiber tenants_fiber.cc "$(setting CXX)" "$(setting CXXFLAGS) -std=c++11"
	modules+=(grunning-boost-fiber)
fi
examples/ucontext | expect ucontext '^heavy used [1-9]'
echo "ok - the ucontext example runs"

if [[ ! -x $grunning ]]; then
	echo "ok - grunning record and top # SKIP the profiler is not built"
	exit
fi
record ucontext heavy work examples/ucontext
for name in "${modules[@]}"; do
	record "$name" heavy-thread 'tenant_main.*;tenant_work' "$root/$name" 10
	top "$name"
done
