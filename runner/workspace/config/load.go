package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// Options is all that [Load] reads.
type Options struct {
	Env env.List
	// Dir is the workspace, an absolute path.
	Dir string
	// Project, if set, is read for the project's files in place of Dir.
	Project fs.FS
	// ProjectDir, if set, is the folder whose trust and saved approvals apply in
	// place of Dir's: the checkout that a worktree was made from.
	ProjectDir string
	// TrustProject trusts the project for this load, and records nothing.
	TrustProject bool
	// NoClaudeLocal leaves out the personal one of the [ClaudeFiles].
	NoClaudeLocal bool
	// Runnable, if set, names further files of the project that need trust, such
	// as the scripts of its hooks. It is given all that the project asks for.
	Runnable func(asked Settings, project fs.FS) []string
	// Declared are the keys that features and options add. Without them, a file
	// that has one is an error.
	Declared []Declaration
	// Spelling is how warnings name an option.
	Spelling option.Spelling

	// machinePolicy, if set, is a test's stand-in for the one in /etc.
	machinePolicy string
}

func (o Options) workspace() string { return pathpolicy.Resolve(o.Dir) }

// project is the name that BLITZ_HOME knows the project by. It comes from the file
// system alone, so nothing in a checkout can claim another's.
func (o Options) project() string { return pathpolicy.Resolve(cmp.Or(o.ProjectDir, o.Dir)) }

// Loaded is the settings in force, and how they came about. Flags are the
// caller's to lay over them, within Bounds.
type Loaded struct {
	Settings
	// Rules are the permission rules of every file, and the saved approvals.
	Rules    []permission.Entry
	Warnings []Warning
	Trust    Trust
	Bounds   Bounds
	// DisabledProjectServers names those of .mcp.json that the project's settings for Claude Code turn off.
	DisabledProjectServers []string
	// ClosedModes are the modes that those settings turn off, each with the file that does so.
	ClosedModes map[permission.Mode]string

	options   Options
	workspace string
	applied   []setting
}

// A Warning tells of a setting that does not apply.
type Warning struct {
	// Code is "setting_ignored" or "untrusted".
	Code   string `json:"code"`
	Text   string `json:"text"`
	Remedy string `json:"remedy"`
}

func (w Warning) String() string { return w.Text + "; " + w.Remedy }

// Load reads the settings. It runs nothing and writes nothing, and each of its
// errors is a usage error.
func Load(options Options) (*Loaded, error) {
	l := &Loaded{Settings: withDeclared(defaults(), options.Declared), options: options, workspace: options.workspace()}
	if err := l.load(); err != nil {
		return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return l, nil
}

func (l *Loaded) load() error {
	policies, err := l.options.readPolicies()
	if err != nil {
		return err
	}
	l.Bounds = Bounds{policies: policies, absolute: l.absolute}
	user, err := l.readUser()
	if err != nil {
		return err
	}
	project := l.options.Project
	if project == nil {
		// A root refuses the links that lead out of it.
		root, err := os.OpenRoot(l.options.Dir)
		if err != nil {
			return fmt.Errorf("cannot open the workspace: %w", err)
		}
		defer func() { _ = root.Close() }()
		project = root.FS()
	}
	admitted, err := l.readProject(project)
	if err != nil {
		return err
	}
	l.noteUnread(project)
	var lowering []setting
	for _, s := range admitted {
		if s.class() == lower {
			lowering = append(lowering, s)
		} else {
			l.apply(s)
		}
	}
	for _, s := range user {
		l.apply(s)
	}
	for _, s := range lowering {
		l.lower(s)
	}
	for _, policy := range policies {
		l.bind(policy)
	}
	if err := cmp.Or(l.checkProviders(), l.readClaude(project)); err != nil {
		return err
	}
	return l.readApprovals()
}

// readUser returns the user's file and then the environment, which beats it.
func (l *Loaded) readUser() (settings []setting, err error) {
	if home := l.options.Env.BlitzHome(); home != "" {
		name := filepath.Join(home, userFile)
		text, err := readFile(os.DirFS(home), userFile, maxFileBytes)
		if err != nil {
			return nil, unreadable(name, err)
		}
		if settings, err = l.options.parseFile(name, text, nil); err != nil {
			return nil, err
		}
	}
	for _, k := range topKey(l.options.Declared).declared() {
		variable := k.tag.Get("env")
		if variable == "" || strings.TrimSpace(l.options.Env.Get(variable)) == "" {
			continue
		}
		value, err := k.convert(l.options.Env.Get(variable))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variable, err)
		}
		settings = append(settings, setting{k, value, variable})
	}
	return settings, nil
}

func (l *Loaded) apply(s setting) {
	if s.tag.Get("check") == "folder" {
		s.value = reflect.ValueOf(l.absolute(s.value.String()))
	}
	s.store(&l.Settings)
	if !s.isList() {
		l.applied = slices.DeleteFunc(l.applied, func(old setting) bool { return slices.Equal(old.path, s.path) })
	}
	l.applied = append(l.applied, s)
	if entry, isRule := s.rule(); isRule {
		l.Rules = append(l.Rules, entry)
	}
}

func (s setting) store(settings *Settings) {
	s.update(settings, func(field reflect.Value) {
		if s.isList() {
			field.Set(reflect.Append(field, s.value))
		} else {
			field.Set(s.value)
		}
	})
}

func (l *Loaded) absolute(folder string) string {
	if folder[0] == '~' && l.options.Env.Home() != "" {
		return filepath.Join(l.options.Env.Home(), folder[1:])
	}
	return pathpolicy.Absolute(l.workspace, folder)
}

func (l *Loaded) ignore(source, what, remedy string) {
	l.Warnings = append(l.Warnings, Warning{Code: "setting_ignored", Text: source + ": " + what, Remedy: remedy})
}
