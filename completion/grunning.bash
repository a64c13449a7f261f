# bash completion for grunning, grunning-sql and grunning-stress. All that it knows of commands,
# options and their values, it reads from --help.
# shellcheck shell=bash

# _grunning_list HEADING: the first word of each entry under that heading of $help.
_grunning_list() {
	sed -n "/^$1.*:\$/,/^\$/s/^  \([a-z][a-z-]*\) .*/\1/p" <<<"$help"
}

# Each option of $help on one line: "-o, --output FILE  where to write".
_grunning_options() {
	awk '/^ +-/ && !/^       / { printf "\n%s", $0; inside = 1; next }
		inside && /^       / { sub(/^ +/, " "); printf "%s", $0; next }
		{ inside = 0 }
		END { print "" }' <<<"$help" | sed -n 's/^ *-/-/p'
}

# _grunning_offer WORDS [PREFIX]
_grunning_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

# _grunning_value OPTION: completes its value, or fails if it takes none.
_grunning_value() {
	local entry='^(-., )?(--[a-z-]+) ([A-Z][A-Z=]*) +(.*)' word='[a-z][a-z-]*' line choices

	while read -r line; do
		[[ $line =~ $entry && ($1 == "${BASH_REMATCH[1]%, }" || $1 == "${BASH_REMATCH[2]}") ]] ||
			continue

		# A meaning such as "what for: auto (the default), bpf or perf; more" lists the values.
		choices=$(sed -E 's/ \([^)]*\)//g; s/;.*//; s/.*: //' <<<"${BASH_REMATCH[4]}")
		case ${BASH_REMATCH[3]} in
		FILE | OUT | DEST) _filedir ;;
		PID) _grunning_offer "$(cd /proc && echo [0-9]*)" ;;
		*)
			if [[ $choices =~ ^$word(,\ $word)*(\ or\ $word|,\ \.\.\.)$ ]]; then
				choices=${choices/ or / }
				_grunning_offer "${choices//[,.]/}" "${cur%"${cur##*,}"}"
			fi
			;;
		esac
		return 0
	done < <(_grunning_options)
	return 1
}

_grunning() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	local command=("$1") help commands at

	_init_completion -s || return
	__expand_tilde_by_ref 'command[0]'

	# Only a word that --help has listed is passed on, so nothing that was typed gets run.
	for ((at = 1; ; at++)); do
		help=$("${command[@]}" --help 2>/dev/null) || return
		commands=$(_grunning_list Commands)
		((at < cword)) || break
		[[ $commands ]] || break
		grep -qxFe "${words[at]}" <<<"$commands" || return
		command+=("${words[at]}")
	done

	if [[ $help == *' -- COMMAND'* ]]; then
		for ((at = 1; at < COMP_CWORD; at++)); do
			if [[ ${COMP_WORDS[at]} == -- ]]; then
				_command_offset $((at + 1))
				return
			fi
		done
	fi

	if [[ $prev == -* ]] && _grunning_value "$prev"; then
		return
	elif [[ $cur == -* ]]; then
		_grunning_offer "--help $(_grunning_options | sed -E 's/^(-., )?([^ ]*).*/\2/; /^--help$/d')"
	elif [[ $commands ]]; then
		_grunning_offer "$commands"
	else
		case ${help%%$'\n\n'*} in
		*' -- COMMAND'*) _grunning_offer -- ;;
		*SCENARIO*) _grunning_offer "$(_grunning_list Scenarios)" ;;
		*FILE* | *DATABASE*) _filedir ;;
		esac
	fi
}

complete -F _grunning grunning grunning-sql grunning-stress
