#!/bin/bash
# Installs a build into a temporary folder, and uses it as an outside program would.
set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(cd "${1:?usage: tests/install.sh BUILD_DIR}" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

fail() {
	echo "tests/install.sh: $*" >&2
	exit 1
}

make -s -C "$build" install DESTDIR="$stage" >"$stage/log" 2>&1 || fail "$(cat "$stage/log")"
prefix=$stage$(sed -n 's/^prefix = //p' "$build/Makefile")
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
read -ra flags < <(pkg-config --define-prefix --cflags --libs grunning-rt)
read -ra static < <(pkg-config --define-prefix --static --cflags --libs grunning-rt)
cd "$stage"

# The README's program is the example, and it works.
sed -n '/^.\{3\}c$/,/^.\{3\}$/p' "$top/README.md" | sed '1d;$d' >readme.c
cmp readme.c "$top/examples/hello.c" || fail "the README's program is not examples/hello.c"
cc readme.c "${flags[@]}" -o shared
cc -static readme.c "${static[@]}" -lurcu-common -o static
for program in ./shared ./static; do
	[[ $($program) =~ ^tenant-a\ used\ [0-9]+\ ms ]] || fail "$program said something else"
done
for header in "$prefix"/include/grunning/*.h; do
	c++ -fsyntax-only -Wall -Wextra -Werror -I"$prefix/include" -x c++ "$header"
done

# An installed libgrunning finds the tracer.
"$prefix/bin/grunning" trace record -q -o hello.trace ./shared >/dev/null
[[ $("$prefix/bin/grunning" trace duration --state running hello.trace) =~ [1-9] ]] || fail "no trace"

echo 'CREATE TABLE t(x); INSERT INTO t VALUES (1), (2);' >data.sql
echo 'SELECT * FROM t' >tenant.sql
"$prefix/bin/grunning-sql" --json data.sql tenant.sql | grep -qE '"rows": ?2' || fail "grunning-sql"

! nm -D "$prefix"/lib/libgrunning*.so | grep seam || fail "the test seam was installed"

# The switch leaves shadow stacks alone, so nothing that contains it may claim them.
cc -fcf-protection=full -shared -nostdlib -fPIC -x c - "$top/runtime/arch/x86_64.S" -o claims.so \
	<<<'__attribute__((visibility("hidden"))) void rt_thread_main(void) {}'
[[ $(readelf -n claims.so) != *SHSTK* ]] || fail "the runtime claims shadow stacks"

echo "install: passed"
