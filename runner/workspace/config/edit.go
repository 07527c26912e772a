package config

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
	"github.com/blitz-runner/blitz/streamio"
)

// A Scope names one of the settings files.
type Scope string

// The scopes. Local is the project's file that is kept out of git.
const (
	User    Scope = "user"
	Project Scope = "project"
	Local   Scope = "local"
)

// location returns the folder that a scope's file must be read through, and its name there.
func (o Options) location(scope Scope) (dir, name string) {
	switch scope {
	case Project:
		return o.Dir, projectFile
	case Local:
		return o.Dir, LocalFile
	}
	return o.Env.BlitzHome(), userFile
}

// Path returns a scope's file, which need not exist.
func Path(options Options, scope Scope) (string, error) {
	dir, name := options.location(scope)
	if dir == "" {
		return "", errNoHome
	}
	return filepath.Join(dir, name), nil
}

// Set gives a key a value, written as on a command line, and keeps the rest of
// the file as it is. A list takes one item, or a TOML list. tools are the
// names that a rule may use.
func Set(options Options, scope Scope, dotted, text string, tools []string) error {
	k, err := options.lookup(dotted)
	if err != nil {
		return &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	if k.isTable() {
		return streamio.Fail(streamio.UsageError, "%s is a table; set one of its keys", dotted)
	}
	if err := refusePolicyKey(k); err != nil {
		return &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	value := k.fromText(text)
	items, isList := value.([]any)
	if !isList || !k.isList() {
		items = []any{value}
	}
	for _, item := range items {
		converted, err := k.convert(item)
		if err != nil {
			return &streamio.Failure{Status: streamio.UsageError, Err: err}
		}
		s := setting{k, converted, dotted}
		if scope != User && s.class() == never {
			return streamio.Fail(streamio.UsageError, "%s is never taken from a project; leave out --scope to set it for yourself", s.describeNever())
		}
		if entry, isRule := s.rule(); isRule {
			if err := options.checkRule(entry, tools); err != nil {
				return err
			}
		}
	}
	return options.edit(scope, func(d *tomldoc.Document) []byte { return d.Set(k.writtenIn(d), tomldoc.Format(value)) })
}

// fromText reads a value that is not text as TOML would.
func (k key) fromText(text string) any {
	if k.isList() && !strings.HasPrefix(text, "[") {
		return []any{text}
	}
	if d, err := tomldoc.Parse([]byte("v = " + text)); err == nil && k.typ.Kind() != reflect.String {
		return d.Tree["v"]
	}
	return text
}

func (k key) writtenIn(d *tomldoc.Document) []string {
	if inOwnTable := append([]string{ownTable}, k.path...); d.Has(inOwnTable) {
		return inOwnTable
	}
	return k.path
}

// edit replaces a file by what change makes of it, unless that is nil. A file
// may be wrong elsewhere, since an edit is how it gets mended.
func (o Options) edit(scope Scope, change func(*tomldoc.Document) []byte) error {
	return withLock(o.Env.BlitzHome(), func() error {
		dir, name := o.location(scope)
		path := filepath.Join(dir, name)
		files := os.DirFS(dir)
		mode := fs.FileMode(0o600)
		if scope != User {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return err
			}
			defer func() { _ = root.Close() }()
			files = root.FS()
			mode = 0o644
		}
		text, err := readFile(files, name, maxFileBytes)
		if err != nil {
			return unreadable(path, err)
		}
		document, err := parseDocument(path, text)
		if err != nil {
			return &streamio.Failure{Status: streamio.UsageError, Err: err}
		}
		if text = change(document); text == nil {
			return nil
		}
		if _, err := tomldoc.Parse(text); err != nil {
			return fmt.Errorf("the change does not fit how %s is laid out (%w); make it in an editor", path, err)
		}
		return plainfile.Replace(path, text, mode)
	})
}

func ruleKey(outcome permission.Outcome) []string { return []string{"permissions", string(outcome)} }

// writtenRules returns a list's entries, each split into its rules.
func writtenRules(d *tomldoc.Document, outcome permission.Outcome) [][]string {
	table, _ := d.Tree["permissions"].(map[string]any)
	items, isList := table[string(outcome)].([]any)
	if !isList {
		items = []any{table[string(outcome)]}
	}
	var entries [][]string
	for _, item := range items {
		if text, ok := item.(string); ok {
			entries = append(entries, permission.Split(text))
		}
	}
	return entries
}

// checkRule keeps a rule that would stop every run from being written.
func (o Options) checkRule(entry permission.Entry, tools []string) error {
	alone := &Loaded{Rules: []permission.Entry{entry}, options: o, workspace: o.workspace()}
	_, _, err := alone.Policies(Run{Tools: tools})
	return err
}

// AddRule writes a rule into a scope's file. tools are the names that it may use.
func AddRule(options Options, scope Scope, outcome permission.Outcome, rule string, tools []string) error {
	if err := options.checkRule(permission.Entry{Outcome: outcome, Text: rule, Source: string(outcome)}, tools); err != nil {
		return err
	}
	return options.edit(scope, func(d *tomldoc.Document) []byte {
		if slices.Contains(slices.Concat(writtenRules(d, outcome)...), rule) {
			return nil
		}
		return d.AddItem(ruleKey(outcome), rule)
	})
}

// RemoveRule takes a rule out of the first place that has it: the saved
// approvals, then the local, project and user files. It returns the rule as it
// stood there.
func RemoveRule(options Options, rule string) (removed permission.Entry, err error) {
	if found, err := forgetApproval(options, rule); found || err != nil {
		return permission.Entry{Outcome: permission.Allow, Text: rule, Source: SavedSource}, err
	}
	for _, scope := range []Scope{Local, Project, User} {
		err := options.edit(scope, func(d *tomldoc.Document) []byte {
			for _, outcome := range []permission.Outcome{permission.Allow, permission.Ask, permission.Deny} {
				for i, rules := range writtenRules(d, outcome) {
					if at := slices.Index(rules, rule); at >= 0 {
						removed = permission.Entry{Outcome: outcome, Text: rule, Source: string(scope) + " settings"}
						return d.ReplaceItem(ruleKey(outcome), i, strings.Join(slices.Delete(rules, at, at+1), ", "))
					}
				}
			}
			return nil
		})
		if err != nil || removed.Text != "" {
			return removed, err
		}
	}
	if loaded, err := Load(options); err == nil {
		for _, s := range loaded.applied {
			if entry, isRule := s.rule(); isRule && slices.Contains(permission.Split(entry.Text), rule) {
				return removed, streamio.Fail(streamio.UsageError, "%s stands for a value of %s; change it at %s", rule, s, s.source)
			}
		}
	}
	return removed, streamio.Fail(streamio.UsageError, "no rule %q is saved or in Blitz's settings; blitz permissions lists each rule as it is spelt, with its file", rule)
}
