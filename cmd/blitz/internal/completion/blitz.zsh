#compdef blitz
_blitz() {
	local -a found
	found=(${(f)"$(blitz completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#found )); then compadd -a found; else _files; fi
}
# This file works both from fpath, where it is the function's body, and sourced.
if [[ $funcstack[1] == _blitz ]]; then _blitz "$@"; else compdef _blitz blitz; fi
