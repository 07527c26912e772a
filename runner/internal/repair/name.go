package repair

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/tool"
)

// dressedName is a tool's name amid what a server left of the chat template.
// Nothing that could hold an argument counts as debris.
var dressedName = sync.OnceValue(func() *regexp.Regexp {
	const either = `[\s"'` + "`" + `]|</?[a-z_]+>|<[|｜][^<>]+[|｜]>`
	const before = either + `|\[TOOL_CALLS\]|<?function=|(?:functions?|tools?|default_api|call)[.:/]`
	const after = either + `|<\|(?:channel|constrain)\|>\s*[a-z]+| json|\[ARGS\]|\(\)|:\d+|[>=:]`
	return regexp.MustCompile(`^(?:` + before + `)*([\w./:-]+?)(?:` + after + `)*$`)
})

// Name returns the name of the one tool that a written name can mean, or "".
func Name(written string, tools []tool.Tool) string {
	match := dressedName().FindStringSubmatch(written)
	if match == nil {
		return ""
	}
	name := match[1]
	folded := fold(name)
	// The closest reading that fits any tool decides.
	for _, fits := range []func(tool.Tool) bool{
		func(t tool.Tool) bool { return t.Name == name },
		func(t tool.Tool) bool { return fold(t.Name) == folded },
		func(t tool.Tool) bool { return hasFolded(t.Aliases.Names, folded) },
		func(t tool.Tool) bool { return t.Name+t.Name == name }, // streamed twice
	} {
		first := slices.IndexFunc(tools, fits)
		if first < 0 {
			continue
		}
		if slices.ContainsFunc(tools[first+1:], fits) {
			return ""
		}
		return tools[first].Name
	}
	return ""
}

// PlainName returns a written name as later requests are to repeat it. APIs refuse a
// history in which a name has other characters, and a model would copy its own debris.
func PlainName(written string) string {
	const longest = 64
	if spelling.IsPlain(written, "_-") && len(written) <= longest {
		return written
	}
	name := written
	if match := dressedName().FindStringSubmatch(written); match != nil {
		name = match[1]
	}
	name = strings.Map(func(r rune) rune {
		if !spelling.IsPlain(string(r), "_-") {
			return '_'
		}
		return r
	}, name)
	return name[:min(len(name), longest)]
}

// fold leaves what every spelling of a name shares.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-./: \n", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func hasFolded(names []string, folded string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return fold(name) == folded })
}
