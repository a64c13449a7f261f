# shellcheck shell=bash disable=SC2154 # Part of ./check, which sets the variables.
# `man` finds a page for each command, option and exported call, and sets them without a warning.

manual() {
	MANWIDTH=80 LC_ALL=C.UTF-8 man --warnings=w -M "$prefix/share/man" "$@"
}

# try_command_page WORD...
try_command_page() {
	local help text word

	help=$("$@" --help)
	text=$(manual 1 "$(IFS=-; echo "$*")")
	while read -r word; do
		[[ $text == *"$word"* ]] || fail "the page of $* lacks $word"
	done < <(grep -oE -- '--[a-z-]+' <<<"$help")
	while read -r word; do
		try_command_page "$@" "$word"
	done < <(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$help")
}

try_pages() {
	local page name calls

	while read -r page; do
		[[ $(zcat -f "$page") != .so* ]] || continue
		manual -l "$page" 2>warnings >/dev/null
		[[ ! -s warnings ]] || fail "$page: $(cat warnings)"
	done < <(find "$prefix"/share/man/man? -type f \( -name 'grunning*' -o -name 'grt_*' \))

	mapfile -t calls < <(nm -D --defined-only "$libdir"/libgrunning*.so |
		sed -n '/_PRIVATE$/d; s/.* T \(.*\)@@.*/\1/p')
	manual -w 3 "${calls[@]}" >/dev/null || fail "a call has no page"
	for name in grt_spawn grunning_time; do
		expect "[ *]$name\(" manual "$name"
		expect '^EXAMPLES' manual "$name"
	done
	expect 'grt_spawn\(3\)' manual 7 grunning
	for name in "$prefix"/bin/grunning*; do
		try_command_page "${name##*/}"
	done
	echo "ok - the commands and ${#calls[@]} calls have manual pages"
}

if ! compgen -G "$prefix/share/man/man7/grunning.7*" >/dev/null; then
	echo "ok - manual pages # SKIP they were not built"
elif ! command -v man >/dev/null; then
	echo "ok - manual pages # SKIP man is not installed"
else
	try_pages
fi
