# fish completion for blitz
function __blitz_complete
    set -l before (commandline -opc)
    set -l word (commandline -ct)
    set -l found (blitz completion fish -- $before[2..] "$word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c blitz -f -a '(__blitz_complete)'
