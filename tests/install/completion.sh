# shellcheck shell=bash disable=SC2154 # Part of ./check, which sets the variables.
# bash-completion loads our file by each command's name, and Tab offers the right words.

library=/usr/share/bash-completion/bash_completion

# offers LINE: what Tab offers at its end. As in readline, = is a word of its own.
offers() (
	set +euo pipefail
	export BASH_COMPLETION_USER_DIR=$prefix/share/bash-completion
	# shellcheck disable=SC1090
	source "$library"
	# shellcheck disable=SC2317 # The real one works only under readline.
	compopt() { :; }

	COMP_LINE=$1 COMP_POINT=${#1}
	read -ra COMP_WORDS <<<"${1//=/ = }"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	_completion_loader "${COMP_WORDS[0]}"
	read -r _ _ function _ < <(complete -p "${COMP_WORDS[0]}")
	"$function" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort -u | paste -sd ' '
)

# completes LINE WORDS
completes() {
	local offered

	has_command "${1%% *}" || return 0
	offered=$(offers "$1")
	[[ $offered == "$2" ]] || fail "'$1' completes to '$offered', not '$2'"
}

if [[ -e $library ]]; then
	completes 'grunning re' 'record report'
	completes 'grunning --' '--help --version'
	completes 'grunning trace co' 'collect concurrency'
	completes 'grunning trace duration --fr' '--from --from-uid'
	completes 'grunning record --sampler ' 'auto bpf perf signal'
	completes 'grunning record --unwind=f' 'frame-pointers'
	completes 'grunning record -o ten' 'tenant.sql'
	completes 'grunning record -F ' ''
	completes 'grunning record -q ' '--'
	completes 'grunning record -- grunning-str' 'grunning-stress'
	completes 'grunning report --by ' 'account function name reason state thread time'
	completes 'grunning report --json dat' 'data.sql'
	completes 'grunning nonsense ' ''
	completes 'grunning-sql --re' '--repeat'
	completes 'grunning-sql dat' 'data.sql'
	completes 'grunning-stress --se' '--seconds --seed'
	completes 'grunning-stress --seed 1 sw' 'switches'
	! has_command grunning || expect "\\b$$\\b" offers 'grunning top -p '
	echo "ok - bash completes commands, options and values"
else
	echo "ok - completion # SKIP bash-completion is not installed"
fi
