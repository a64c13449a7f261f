# shellcheck shell=bash disable=SC2154 # Part of ./check, which sets the variables.
# programs/MODULE.c builds with pkg-config alone, as C and C++, shared and static, and it runs.

# why_not_static MODULE
why_not_static() {
	if [[ ! -e $libdir/libgrunning.a ]]; then
		echo "it was configured with --disable-static"
	elif [[ $1 == grunning-alloc ]]; then
		echo "it finds the next malloc through the dynamic linker"
	fi
}

# try_module MODULE SOURCE COMPILER...
try_module() {
	local module=$1 source=$2 compiler=("${@:3}") linkage static flags reason

	if ! command -v "${compiler[0]}" >/dev/null; then
		echo "ok - $module by ${compiler[0]} # SKIP there is no such compiler"
		return
	fi
	read -ra flags <<<"$(pkg-config --cflags "$module")"
	"${compiler[@]}" -Wall -Wextra -Wno-missing-field-initializers -Werror "${flags[@]}" \
		-c "$source" -o program.o
	for linkage in shared static; do
		static=() reason=
		[[ $linkage == shared ]] || static=(--static) reason=$(why_not_static "$module")
		if [[ ! $reason ]]; then
			read -ra flags <<<"$(pkg-config "${static[@]}" --libs "$module")"
			"${compiler[0]}" "${static[@]}" program.o "${flags[@]}" -o program 2>link.log ||
				fail "$module, $linkage: $(cat link.log)"
			[[ $linkage == shared || $(readelf -d program) != *NEEDED* ]] ||
				fail "$module: the static program needs libraries"
			timeout 60 ./program || fail "$module, $linkage: the program gave $?"
		fi
		echo "ok - $module by ${compiler[0]}, $linkage${reason:+ # SKIP $reason}"
	done
}

for module in "${modules[@]}"; do
	if [[ -e $here/programs/$module.cc ]]; then
		try_module "$module" "$here/programs/$module.cc" c++
	else
		try_module "$module" "$here/programs/$module.c" cc
		try_module "$module" "$here/programs/$module.c" c++ -x c++
	fi
done

for header in "$prefix"/include/grunning/*.h; do
	cc -fsyntax-only -std=c99 -pedantic -Wall -Wextra -Werror -I"$prefix/include" "$header"
done
echo "ok - each header stands alone, in C99"

[[ $(nm "$libdir"/libgrunning*.{a,so} 2>&1 || true) != *gr_seam* ]] || fail "the test seam is installed"

# The switch leaves shadow stacks alone, so nothing that contains it may claim them.
if [[ $(uname -m) == x86_64 ]]; then
	cc -fcf-protection=full -shared -nostdlib -fPIC -x c - -x none "$top/runtime/arch/x86_64.S" \
		-o claims.so <<<'__attribute__((visibility("hidden"))) void rt_thread_main(void) {}'
	[[ $(readelf -n claims.so "$libdir/libgrunning-rt.so") != *SHSTK* ]] ||
		fail "the runtime claims shadow stacks"
	echo "ok - the runtime claims no shadow stacks"
fi
