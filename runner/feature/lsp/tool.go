package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const (
	queryWait  = time.Minute
	maxResults = 100
	noResults  = "No results."
)

type arguments struct {
	Action string  `json:"action"`
	Path   string  `json:"path"`
	Line   float64 `json:"line"`
	Symbol string  `json:"symbol"`
}

// Tools returns lsp, if there is a server.
func (s *Servers) Tools() []tool.Tool {
	if len(s.servers) == 0 {
		return nil
	}
	return []tool.Tool{tool.New("lsp",
		"Ask a language server about "+s.extensions()+" files. definition, references and hover take a path, a line and a symbol on that line; diagnostics a path; symbols searches the workspace for symbol.",
		`{"type":"object","properties":{"action":{"type":"string","enum":["definition","references","hover","symbols","diagnostics"]},"path":{"type":"string"},"line":{"type":"integer"},"symbol":{"type":"string"}},"required":["action"]}`,
		s.plan)}
}

func (s *Servers) extensions() string {
	var all []string
	for _, server := range s.servers {
		all = append(all, server.Extensions...)
	}
	return strings.Join(all, " ")
}

func (s *Servers) plan(a arguments) (*tool.Action, error) {
	name := a.Path
	run := s.query
	switch a.Symbol = strings.TrimSpace(a.Symbol); {
	case a.Action != "diagnostics" && a.Symbol == "":
		return nil, fmt.Errorf("%s needs a symbol", a.Action)
	case a.Action == "symbols":
		name = ""
		run = s.symbols
	case s.serverFor(a.Path) == nil:
		return nil, fmt.Errorf("%s needs the path of a file that ends in one of %s", a.Action, s.extensions())
	}
	path, err := s.config.Workspace.Resolve(name, safefs.Read)
	if err != nil {
		return nil, err
	}
	detail := prose.OneLine(a.Action + " " + a.Symbol + " " + name)
	return &tool.Action{Effect: permission.Effect{Reads: []string{path.Abs}}, Detail: detail, Run: func(ctx context.Context) (tool.Result, error) {
		text, err := run(ctx, path.Abs, a)
		return tool.Result{Output: text}, err
	}}, nil
}

func (s *Servers) query(ctx context.Context, abs string, a arguments) (answer string, _ error) {
	server := s.serverFor(a.Path)
	text, err := s.config.text(abs)
	if err != nil {
		return "", err
	}
	if a.Action == "diagnostics" {
		r := server.read(ctx, abs, queryWait)
		if r.err != nil {
			return "", r.err
		}
		return cmp.Or(s.config.listDiagnostics(abs, r.diagnostics, maxResults), "No errors or warnings.") + r.caveat, nil
	}
	at, err := locate(text, a.Line, a.Symbol)
	if err != nil {
		return "", err
	}
	err = server.use(ctx, queryWait, func(ctx context.Context, in *instance) error {
		if _, err := in.open(abs); err != nil {
			return err
		}
		answer, err = in.ask(ctx, a.Action, object{"textDocument": object{"uri": uriOf(abs)}, "position": at})
		answer += in.caveat()
		return err
	})
	return strings.TrimSpace(answer), err
}

func (in *instance) ask(ctx context.Context, action string, params object) (string, error) {
	method := "textDocument/definition"
	if action == "references" {
		method = "textDocument/references"
		params["context"] = object{"includeDeclaration": true}
	}
	var places oneOrMany[location]
	err := in.call(ctx, method, params, &places)
	if action != "hover" {
		if err != nil {
			return "", err
		}
		return cmp.Or(in.config.listPlaces(slices.DeleteFunc(places, in.config.closed)), noResults), nil
	}
	// Outside the workspace no source was emptied, and a hover quotes the definition.
	if slices.ContainsFunc(places, in.config.closed) {
		return "", errors.New("it is declared in a file that may not be read")
	}
	var hover struct {
		Contents oneOrMany[markup] `json:"contents"`
	}
	if err := in.call(ctx, "textDocument/hover", params, &hover); err != nil {
		return "", err
	}
	return cmp.Or(list(hover.Contents, maxResults, func(m markup) string { return string(m) }), noResults), nil
}

func (s *Servers) symbols(ctx context.Context, _ string, a arguments) (string, error) {
	var found []symbol
	var failures []error
	for _, server := range s.servers {
		failures = append(failures, server.use(ctx, queryWait, func(ctx context.Context, in *instance) error {
			var some []symbol
			err := in.call(ctx, "workspace/symbol", object{"query": a.Symbol}, &some)
			found = append(found, some...)
			return err
		}))
	}
	found = slices.DeleteFunc(found, func(found symbol) bool { return s.config.closed(found.Location) })
	text := list(found, maxResults, func(found symbol) string { return s.config.where(found.Location) + ": " + found.Name })
	if err := errors.Join(failures...); err != nil {
		return text, err
	}
	return cmp.Or(text, noResults), nil
}

func (c *Config) closed(place location) bool {
	abs := pathOf(place.URI)
	return abs != "" && (c.hidden(abs) || c.leadsToHidden(abs))
}

func (c *Config) where(place location) string {
	return fmt.Sprintf("%s:%d", cmp.Or(c.name(pathOf(place.URI)), place.URI), place.Range.Start.Line+1)
}

// listPlaces quotes each line that the file tools could read.
func (c *Config) listPlaces(places []location) string {
	slices.SortStableFunc(places, func(a, b location) int {
		return cmp.Or(cmp.Compare(a.URI, b.URI), cmp.Compare(a.Range.Start.Line, b.Range.Start.Line))
	})
	places = slices.CompactFunc(places, func(a, b location) bool { return c.where(a) == c.where(b) })
	var uri string
	var lines []string
	return list(places, maxResults, func(place location) string {
		if place.URI != uri {
			text, _ := c.text(pathOf(place.URI))
			uri = place.URI
			lines = strings.Split(text, "\n")
		}
		if line := place.Range.Start.Line; line >= 0 && line < len(lines) && lines[line] != "" {
			return fmt.Sprintf("%s: %.200s", c.where(place), c.Mask(strings.TrimSpace(lines[line])))
		}
		return c.where(place)
	})
}

// locate finds a symbol on a line, which spares a model the counting of columns.
// Of a name such as pkg.Func it is the last part that is meant.
func locate(text string, number float64, name string) (position, error) {
	lines := strings.Split(text, "\n")
	if number < 1 || number > float64(len(lines)) {
		return position{}, fmt.Errorf("give the line that %.100s is on, from 1 to %d", name, len(lines))
	}
	line, name := lines[int(number)-1], strings.TrimSuffix(name, "()")
	inWord := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for start := range line {
		if strings.HasPrefix(line[start:], name) && !inWord(utf8.DecodeLastRuneInString(line[:start])) && !inWord(utf8.DecodeRuneInString(line[start+len(name):])) {
			start += strings.LastIndexAny(name, ".:>") + 1
			return position{int(number) - 1, len(utf16.Encode([]rune(line[:start])))}, nil
		}
	}
	return position{}, fmt.Errorf("line %.0f does not hold %.100q; read the file again", number, name)
}
