# shellcheck shell=bash disable=SC2154 # Part of ./check, which sets the variables.
# Each block of C or C++ in the README and docs/ compiles, and links if it has a main().

mkdir examples
awk '/^```(c|cpp)$/ {
		page = FILENAME; sub(/.*\//, "", page)
		file = "examples/" page "-" FNR "." substr($0, 4)
		printf "#line %d \"%s\"\n", FNR + 1, FILENAME >file
		next
	}
	/^```/ { file = "" }
	file { print >file }' "$top/README.md" "$top"/docs/*.md

for example in examples/*; do
	compiler=(cc) wanted=(grunning) missing=
	[[ $example == *.c ]] || compiler=(c++ -std=c++20)
	command -v "${compiler[0]}" >/dev/null || missing=${compiler[0]}

	# <grunning/NAME.h> belongs to the module grunning-NAME, if there is one.
	while read -r header; do
		module=grunning-$(tr _ - <<<"${header%.*}")
		[[ $(find "$top"/*/ -maxdepth 2 -name "$module.pc.in") ]] || continue
		if has_module "$module"; then wanted+=("$module"); else missing=$module; fi
	done < <(sed -n 's|^#include <grunning/\(.*\)>|\1|p' "$example")

	if [[ ! $missing ]]; then
		read -ra flags <<<"$(pkg-config --cflags --libs "${wanted[@]}")"
		grep -q '^int main(' "$example" || flags+=(-c)
		"${compiler[@]}" -Wall -Werror "$example" "${flags[@]}" -o example || fail "$example"
	fi
	echo "ok - $example compiles${missing:+ # SKIP $missing is not installed}"
done

readme=(examples/README.md-*.c)
tail -n +2 "${readme[0]}" | cmp - "$top/examples/hello.c" ||
	fail "the README's program is not examples/hello.c"
read -ra flags <<<"$(pkg-config --cflags --libs grunning)"
cc "${readme[0]}" "${flags[@]}" -o hello
expect '^tenant-a used [0-9]+ ms' timeout 60 ./hello
echo "ok - the README's program runs"

read -ra flags <<<"$(pkg-config --cflags --libs grunning-rt)"
cc "$top/examples/green.c" "${flags[@]}" -o green
expect '^tenant-a used [0-9]+ ms' timeout 60 ./green
for example in "$top"/man/examples/*.c; do
	cc -Wall -Wextra -Werror "$example" "${flags[@]}" -o example
	timeout 60 ./example >/dev/null || fail "$example gave $?"
done
echo "ok - the manual pages' own examples run"
