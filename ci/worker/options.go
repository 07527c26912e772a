package worker

import (
	"fmt"
	"maps"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// optionsUnder lists the options that a worker may set in a table; "" is the top.
// The schema is not among them, since [Schema] reads it.
func optionsUnder(table string) option.List {
	return option.Of[runner.Config](option.Worker).Under(option.Worker, table).Where(func(o option.Option) bool {
		return o.Form() != option.Schema
	})
}

// spelling names an option by its key in the worker's file, or else in the settings.
// The file's limits are those of the prompt, so the run's come from the settings.
func (w *Worker) spelling() option.Spelling {
	inFile := " in " + w.File
	names := option.Of[runner.Config](option.Setting).Names(option.Setting, "the setting ", "")
	maps.Copy(names, optionsUnder("").Names(option.Worker, "", inFile))
	names["max-patch-bytes"] = "a worker's limit"
	names["base"] = "publish.base" + inFile
	names["branch"] = "publish.branch" + inFile
	return option.Spelling{Run: names, Prompt: optionsUnder("limits").Names(option.Worker, "", inFile), NoFlags: true}
}

// newKeys returns the struct that the options' keys are decoded into.
func newKeys(options option.List) any {
	return options.NewStruct(func(o option.Option) (reflect.Type, string) {
		tags := fmt.Sprintf("yaml:%q oneof:%q", o.Key(option.Worker), o.Tag.Get("oneof"))
		if o.Form() == option.Commands || o.Form() == option.Globs {
			return reflect.TypeFor[markdown.Commands](), tags
		}
		return o.WrittenType(), tags
	})
}

// decode reads the worker's own keys, and the options of its run.
func (m *Frontmatter) decode(f *markdown.File) error {
	// The nearest key to max_cost_usd is daily_cost_usd, which is not what was meant.
	for _, o := range optionsUnder("limits") {
		if key := o.Key(option.Worker); f.Has(key) {
			return f.Errorf(key, "%s belongs under limits, as in limits: {%[1]s: …}", key)
		}
	}
	options := optionsUnder("")
	keys := newKeys(options)
	tables := struct {
		Permissions permissionsTable `yaml:"permissions"`
		Limits      limitsTable      `yaml:"limits"`
	}{permissionsTable{&m.Run}, limitsTable{&m.Run}}
	if err := f.DecodeStrict(m, keys, &tables); err != nil {
		return err
	}
	options.Store(keys, &m.Run)
	for _, o := range options {
		if o.Form() == option.Model {
			o.ChangeText(&m.Run, provider.Unalias)
		}
	}
	return nil
}

// decodeOptions reads a table of options, and refuses a number that is not above zero.
func decodeOptions(node *yaml.Node, table string, run *runner.Config) error {
	options := optionsUnder(table)
	keys := newKeys(options)
	f, err := decodeTable(node, keys)
	if err != nil {
		return err
	}
	options.Store(keys, run)
	for _, o := range options.Where(option.Option.IsNumber) {
		key := o.Key(option.Worker)
		if err := positive(o.In(run).Convert(reflect.TypeFor[float64]()).Float()); err != nil && f.Has(key) {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

type limitsTable struct{ run *runner.Config }

func (l *limitsTable) UnmarshalYAML(node *yaml.Node) error {
	return decodeOptions(node, "limits", l.run)
}

// A permissionsTable is written as a list of what is allowed, or as allow and deny.
type permissionsTable struct{ run *runner.Config }

func (p *permissionsTable) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.ScalarNode:
		p.run.Allow = markdown.SplitList(node.Value)
		return nil
	case yaml.SequenceNode:
		return node.Decode(&p.run.Allow)
	}
	return decodeOptions(node, "permissions", p.run)
}
