# bash completion for blitz
_blitz() {
	local IFS=$'\n'
	# shellcheck disable=SC2207 # the bash of macOS has no mapfile
	COMPREPLY=($(blitz completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _blitz blitz
