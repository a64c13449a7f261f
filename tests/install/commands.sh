# shellcheck shell=bash disable=SC2154 # Part of ./check, which sets the variables.
# The commands run, and find their libraries, for this user and for one with no privileges.

echo 'CREATE TABLE t(x); INSERT INTO t VALUES (1), (2);' >data.sql
echo 'SELECT * FROM t' >tenant.sql
read -ra flags <<<"$(pkg-config --cflags --libs grunning-rt)"
cc -O1 "$top/tests/install/profiled.c" "${flags[@]}" -o profiled
chmod a+rX data.sql tenant.sql green profiled

# try_commands USER [COMMAND_THAT_BECOMES_THE_USER...]
try_commands() {
	local user=$1 as=("${@:2}" timeout 60)

	mkdir -m 777 "$user"
	expect '^switches' "${as[@]}" grunning-stress --seconds 0.2 switches
	if has_command grunning-sql; then
		expect '"rows": ?2' "${as[@]}" grunning-sql --json data.sql tenant.sql
		echo "ok - grunning-sql runs as $user"
	fi
	has_command grunning || return 0

	# This sampler and this type cannot do without the preloaded libraries.
	expect tenant-a "${as[@]}" grunning record --sampler signal -F 999 -o "$user/signal" -- ./profiled
	expect '^tenant-a;.*query' "${as[@]}" grunning report "$user/signal" --folded --by account
	expect 'records out' "${as[@]}" grunning record --types allocation -o "$user/memory" -- \
		dd if=/dev/zero of=/dev/null bs=64M count=1
	expect '^[^ ].* [1-9]' "${as[@]}" grunning report "$user/memory" --folded
	expect tenant-a "${as[@]}" grunning record -F 999 -o "$user/auto" -- ./profiled
	expect '^tenant-a;.*query' "${as[@]}" grunning report "$user/auto" --folded --by account
	expect tenant-a "${as[@]}" grunning trace record -o "$user/trace" -- ./green
	expect wait:sleep "${as[@]}" grunning trace summary "$user/trace"
	echo "ok - grunning records profiles and a trace as $user"
}

nobody=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

try_commands "$(id -un)"
if ((EUID == 0)); then
	if "${nobody[@]}" test -x "$prefix/bin/grunning-stress"; then
		try_commands nobody "${nobody[@]}"
	else
		echo "ok - the commands run as nobody # SKIP nobody cannot read $prefix"
	fi
fi
