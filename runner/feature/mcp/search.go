package mcp

import (
	"cmp"
	"context"
	"encoding/json" // goccy lets some invalid JSON through, which would then be in an output line.
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// A tool that was found is called through a second tool, and is never added to
// the request: that would change its start, and lose the provider's cache.
const (
	searchName = "search_mcp_tools"
	callName   = "call_mcp_tool"

	// A search describes its best matches in full, and names the next.
	describedMatches = 5
	namedMatches     = 100
)

type searchArgs struct {
	Query string `json:"query"`
}

func (s selection) searchTool() tool.Tool {
	var servers []string
	for _, c := range s.clients {
		servers = append(servers, c.label())
	}
	description := fmt.Sprintf("Find among %d further tools, by keywords or by name; then use %s. Their servers: %.500s.", len(s.tools), callName, strings.Join(servers, ", "))
	const schema = `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`
	return tool.New(searchName, description, schema, func(args searchArgs) (*tool.Action, error) {
		return &tool.Action{Detail: args.Query, Run: func(context.Context) (tool.Result, error) {
			return tool.Result{Output: s.report(args.Query)}, nil
		}}, nil
	}).AsInert()
}

func (s selection) callTool() tool.Tool {
	const schema = `{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`
	t := tool.New(callName, "Call a tool that "+searchName+" found.", schema, func(struct{}) (*tool.Action, error) {
		return nil, errors.New("there is no such MCP tool; give a name exactly as " + searchName + " shows it, and its arguments as an object")
	})
	t.Forward = func(raw []byte) (name string, args []byte) {
		var call struct {
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
		}
		if json.Unmarshal(raw, &call) != nil || !slices.ContainsFunc(s.tools, func(t *serverTool) bool { return t.Name == call.Name }) {
			return "", nil
		}
		if call.Arguments == nil {
			return call.Name, []byte("{}")
		}
		return call.Name, call.Arguments
	}
	return t
}

func (s selection) report(query string) string {
	var text strings.Builder
	matches := rank(s.tools, query)
	if len(matches) == 0 {
		text.WriteString("No tool matches. Try other words, or a server's name.\n")
	}
	var servers []*client
	for len(matches) > 0 && len(servers) < describedMatches && (len(servers) == 0 || text.Len()+len(matches[0].Schema) < tool.MaxOutput/2) {
		t := matches[0]
		fmt.Fprintf(&text, "%s: %s\nArguments: %s\n\n", t.Name, t.Description, t.Schema)
		servers = append(servers, t.client)
		matches = matches[1:]
	}
	if len(matches) == 0 && len(servers) == 0 {
		matches = s.tools
	}
	if len(matches) > 0 {
		fmt.Fprintf(&text, "%d more; search for a name to see its arguments:", len(matches))
		for _, t := range matches[:min(len(matches), namedMatches)] {
			text.WriteString(" " + t.Name)
		}
	}
	for i, c := range servers {
		if !slices.Contains(servers[:i], c) {
			text.WriteString(c.instructions())
		}
	}
	return model.Excerpt(strings.TrimSpace(text.String()), tool.MaxOutput)
}

// rank returns the tools that a query names or, if none, those that share a word
// with it, best first. A rare word counts for more than a common one, and a word
// of the name for more than one of the description.
func rank(tools []*serverTool, query string) []*serverTool {
	const maxWords, nameWeight = 32, 3
	asked := strings.FieldsFunc(query, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	named := slices.DeleteFunc(slices.Clone(tools), func(t *serverTool) bool { return !slices.Contains(asked, t.Name) })
	if len(named) > 0 {
		return named
	}
	names := make([][]string, len(tools))
	descriptions := make([][]string, len(tools))
	for i, t := range tools {
		names[i] = words(t.client.label() + " " + t.own)
		descriptions[i] = words(t.Description)
	}
	scores := map[*serverTool]float64{}
	terms := words(query)
	for _, term := range terms[:min(len(terms), maxWords)] {
		weights := map[*serverTool]float64{}
		for i, t := range tools {
			if slices.Contains(names[i], term) {
				// Of two names with the word, the shorter is more about it.
				weights[t] = nameWeight + 1/float64(len(names[i]))
			} else if slices.Contains(descriptions[i], term) {
				weights[t] = 1
			}
		}
		for t, weight := range weights {
			scores[t] += weight * math.Log(1+float64(len(tools))/float64(len(weights)))
		}
	}
	matches := slices.DeleteFunc(slices.Clone(tools), func(t *serverTool) bool { return scores[t] == 0 })
	slices.SortStableFunc(matches, func(a, b *serverTool) int { return cmp.Compare(scores[b], scores[a]) })
	return matches
}

// words splits at punctuation and between the humps of camelCase, and drops the
// commonest English endings, so that "listing issues" finds listIssue.
func words(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	list := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range list {
		for _, ending := range []string{"ies", "ing", "ed", "es", "s", "e", "y"} {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) >= 3 {
				list[i] = stem
				break
			}
		}
	}
	return list
}
