package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
)

// runFlags are the flags of a command that runs an agent. Most are made from the
// declarations in [runner.Config]; those here only stand for others.
type runFlags struct {
	// Plugins holds one struct, with a field for each of options.
	kong.Plugins
	options option.List
	// command is the subcommand that has these flags.
	command string
	// spelling is set by a dialect that has other names for some flags.
	spelling option.Spelling

	AppendSystemPromptFile string `group:"Instructions" placeholder:"FILE" help:"Add a file's text to the agent's instructions."`
	Plan                   bool   `group:"Permissions" help:"Short for --permission-mode plan: change nothing."`

	mcpFlags
}

// declare makes the flags that a subcommand has.
func (f *runFlags) declare(command string) {
	if command == "claude" {
		f.declareAs(command, "exec")
	} else {
		f.declareAs(command, command)
	}
}

// declareAs gives a subcommand the flags of another, less some.
func (f *runFlags) declareAs(command, other string, without ...string) {
	f.command = command
	f.options = option.Of[runner.Config](option.Flag).Where(func(o option.Option) bool {
		has := o.Tag.Get("commands") == "" || o.Lists("commands", other)
		return has && !slices.Contains(without, o.Spelling(option.Flag))
	})
	f.Plugins = kong.Plugins{f.options.NewStruct(func(o option.Option) (reflect.Type, string) {
		if o.IsNumber() { // A pointer tells a zero from a flag that was left out.
			return reflect.PointerTo(o.WrittenType()), flagTags(o, command)
		}
		return o.Type, flagTags(o, command)
	})}
}

func flagTags(o option.Option, command string) string {
	group := o.Tag.Get("group")
	help := o.Tag.Get("help")
	if command == "batch" && o.Tag.Get("batch") != "" {
		group = "Each task"
		help = o.Tag.Get("batch")
	}
	tags := fmt.Sprintf("name:%q group:%q help:%q", o.Spelling(option.Flag), group, help)
	for _, name := range []string{"short", "placeholder", "choices", "xor", "filled"} {
		if value := o.Tag.Get(name); value != "" {
			tags += fmt.Sprintf(" %s:%q", name, value)
		}
	}
	if o.Form() != option.Words {
		tags += ` sep:"none"`
	}
	return tags
}

// orderFlags puts a command's own flags beside the declared ones that they belong
// with. Only the help depends on it.
func orderFlags(command *kong.Node) {
	for _, below := range command.Children {
		orderFlags(below)
	}
	pairs := [][2]string{
		{"include-partial-messages", "patch"},
		{"append-system-prompt", "append-system-prompt-file"},
		{"permission-mode", "plan"},
		{"trust-project", "approval-timeout"},
		{"expose", "mcp-config"},
		{"mcp-config", "strict-mcp-config"},
	}
	if command.Name == "batch" {
		pairs = append(pairs, [2]string{"protect", "verify"})
	}
	index := func(name string) int {
		return slices.IndexFunc(command.Flags, func(flag *kong.Flag) bool { return flag.Name == name })
	}
	for _, pair := range pairs {
		first := pair[0]
		at := index(pair[1])
		if at < 0 || index(first) < 0 {
			continue
		}
		second := command.Flags[at]
		command.Flags = slices.Delete(command.Flags, at, at+1)
		command.Flags = slices.Insert(command.Flags, index(first)+1, second)
	}
}

// typed returns the options as they were typed, unchecked.
func (f *runFlags) typed() (config runner.Config) {
	f.options.Store(f.Plugins[0], &config)
	return config
}

// config checks the flags and returns the run that they describe.
func (f *runFlags) config(p *process) (runner.Config, error) {
	config := f.typed()
	for _, o := range f.options {
		if o.Form() == option.Path {
			o.ChangeText(&config, p.path)
		}
	}
	config.Dir = p.path(config.Dir)
	config.StartDir = p.dir
	config.Env = p.env
	config.Spelling = f.spelling
	config.Version = p.version
	config.Origin.Kind = f.command
	for _, o := range f.options.Where(option.Option.IsNumber) {
		if err := positive(f.spelling.Of(o.Spelling(option.Flag)), o.Parsed(f.Plugins[0])); err != nil {
			return config, err
		}
	}
	if f.Plan {
		config.PermissionMode = cmp.Or(config.PermissionMode, "plan")
		if config.PermissionMode != "plan" {
			return config, usageError("--plan and --permission-mode %s disagree; give one of them", config.PermissionMode)
		}
	}
	if f.AppendSystemPromptFile != "" {
		text, err := p.readTextFile("--append-system-prompt-file", f.AppendSystemPromptFile)
		if err != nil {
			return config, err
		}
		config.AppendSystemPrompt = strings.TrimSpace(config.AppendSystemPrompt + "\n\n" + text)
	}
	err := f.addServers(p, &config)
	return config, err
}

func (p *process) optionalPath(name string) string {
	if name == "" {
		return ""
	}
	return p.path(name)
}

func valueOf[T any](flag *T) (value T) {
	if flag != nil {
		value = *flag
	}
	return value
}

// positive checks a flag's number, which is not valid if the flag was left out. To
// the runner zero means no cap, which is the opposite of what was typed.
func positive(name string, number reflect.Value) error {
	if !number.IsValid() {
		return nil
	}
	if amount := number.Convert(reflect.TypeFor[float64]()).Float(); amount > 0 && !math.IsInf(amount, 0) {
		return nil
	}
	return usageError("%s must be a number above zero, not %v; leave it out for the default", name, number)
}

func (p *process) readTextFile(flag, name string) (string, error) {
	return awaitInput(p.ctx, flag, func() (string, error) {
		file, err := os.Open(p.path(name))
		if err != nil {
			return "", err
		}
		defer file.Close()
		return readText(file)
	})
}

func isInlineJSON(value string) bool { return strings.HasPrefix(strings.TrimSpace(value), "{") }

// jsonOrFile returns a flag's value, or the text of the file that it names.
func (p *process) jsonOrFile(flag, value string) ([]byte, error) {
	if isInlineJSON(value) {
		return []byte(value), nil
	}
	text, err := p.readTextFile(flag, value)
	return []byte(text), err
}
