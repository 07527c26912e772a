// Package option reads the declarations of a run's options, which are the tagged
// fields of runner.Config. Every front end builds its flags, inputs or keys from them.
//
// These tags give an option's spelling. A front end with no tag cannot set it.
//
//	flag     on the command line, without the dashes
//	setting  in the settings
//	input    as the Action's input; in capitals, after BLITZ_, as GitLab's variable
//	worker   in a WORKER.md
//	task     in a line of a batch
//
// A key below a table is written "table.key". The other tags describe the option:
//
//	help      what it does, for --help and for a new input in action.yml
//	form      what its text is, where the type does not say; see [Form]
//	oneof     the words that a setting, an input, a worker or a task may give
//	commands  the subcommands that have the flag; by default all that run an agent
//	batch     its help as a flag of blitz batch that holds for each task
//	filled    "true" if blitz exec refuses an empty value, as an unset variable leaves
//	forge     its default in a forge job
//	example   a value, for the error about a bad input
//	only      when a forge job keeps it: for "work" rather than an answer or a review,
//	          and on the repository's "own" code rather than a fork's
//
// The tags group, short, placeholder, choices and xor go to the flag's parser. A
// number must be above zero, since zero stands for "not set".
//
// A setting that config.Settings lacks is declared by its option, at the top of the
// file. It takes the tags project, env and check that are described there, and its
// user reads it with config.Get.
package option

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A FrontEnd is a place where options are written, and the tag of its spelling.
type FrontEnd string

// The front ends.
const (
	Flag    FrontEnd = "flag"
	Setting FrontEnd = "setting"
	Input   FrontEnd = "input"
	Worker  FrontEnd = "worker"
	Task    FrontEnd = "task"
)

// A Form says how an option's text is read.
type Form string

// The forms. A list of any form but Words is never split at its commas.
const (
	Model    Form = "model"    // a model's name
	Path     Form = "path"     // a file or folder; a flag's is relative to the current folder
	Schema   Form = "schema"   // a JSON Schema, or its file
	Commands Form = "commands" // shell commands
	Globs    Form = "globs"    // patterns of paths
	Rules    Form = "rules"    // permission rules
	Words    Form = "words"    // names, with commas between them
)

// An Option is one declaration.
type Option struct{ reflect.StructField }

// Spelling is the option's name in a front end, or "" if that cannot set it.
func (o Option) Spelling(front FrontEnd) string { return o.Tag.Get(string(front)) }

// Key is the last part of the option's spelling: its name within its table.
func (o Option) Key(front FrontEnd) string {
	name := o.Spelling(front)
	return name[strings.LastIndex(name, ".")+1:]
}

// Form is "" for a plain text, number or switch.
func (o Option) Form() Form { return Form(o.Tag.Get("form")) }

// Lists reports whether a word is among those of a tag.
func (o Option) Lists(tag, word string) bool {
	return slices.Contains(strings.Fields(o.Tag.Get(tag)), word)
}

// IsNumber reports whether the option is a count, an amount or a length of time.
func (o Option) IsNumber() bool {
	value := reflect.Zero(o.Type)
	return value.CanInt() || value.CanFloat()
}

// WrittenType is the type that reads the option as people write it.
func (o Option) WrittenType() reflect.Type {
	if o.Type == reflect.TypeFor[time.Duration]() {
		return reflect.TypeFor[streamio.Duration]()
	}
	return o.Type
}

// In returns the option's field in the configuration that config points to.
func (o Option) In(config any) reflect.Value {
	return reflect.ValueOf(config).Elem().FieldByIndex(o.Index)
}

// ChangeText passes the option's text, or each item of its list, through change.
// An option that is not set stays so.
func (o Option) ChangeText(config any, change func(string) string) {
	switch value := o.In(config).Addr().Interface().(type) {
	case *string:
		if *value != "" {
			*value = change(*value)
		}
	case *[]string:
		*value = slices.Clone(*value)
		for i, item := range *value {
			(*value)[i] = change(item)
		}
	}
}

// CheckWord holds the option's value to its oneof tag, and puts it in lower case.
func (o Option) CheckWord(config any) error {
	words := strings.Fields(o.Tag.Get("oneof"))
	value := o.In(config)
	if len(words) == 0 || value.IsZero() {
		return nil
	}
	word := strings.ToLower(value.String())
	if !slices.Contains(words, word) {
		return fmt.Errorf("%.60q is not one of %s", value.String(), strings.Join(words, ", "))
	}
	value.SetString(word)
	return nil
}

// A List is options in the order of their declarations.
type List []Option

// Of lists the options of a configuration that a front end may set.
func Of[Config any](front FrontEnd) List {
	var list List
	for field := range reflect.TypeFor[Config]().Fields() {
		if field.Tag.Get(string(front)) != "" {
			list = append(list, Option{field})
		}
	}
	return list
}

// Where returns the options that keep accepts.
func (l List) Where(keep func(Option) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(o Option) bool { return !keep(o) })
}

// Under returns the options that a front end has in a table; "" is the top.
func (l List) Under(front FrontEnd, table string) List {
	return l.Where(func(o Option) bool {
		return strings.TrimSuffix(strings.TrimSuffix(o.Spelling(front), o.Key(front)), ".") == table
	})
}

// NewStruct returns a pointer to a struct for a parser to fill, with one field an
// option. describe gives each field's type and tags.
func (l List) NewStruct(describe func(Option) (reflect.Type, string)) any {
	fields := make([]reflect.StructField, len(l))
	for i, o := range l {
		typ, tags := describe(o)
		fields[i] = reflect.StructField{Name: o.Name, Type: typ, Tag: reflect.StructTag(tags)}
	}
	return reflect.New(reflect.StructOf(fields)).Interface()
}

// Parsed returns the option's value in a struct from [List.NewStruct]. It is not
// valid if the field is a pointer that the parser left nil.
func (o Option) Parsed(parsed any) reflect.Value {
	return reflect.Indirect(reflect.ValueOf(parsed).Elem().FieldByName(o.Name))
}

// Store copies the values of a struct from [List.NewStruct] into a configuration.
func (l List) Store(parsed, config any) {
	for _, o := range l {
		if value := o.Parsed(parsed); value.IsValid() {
			o.In(config).Set(value.Convert(o.Type))
		}
	}
}

// Overlay lays the options that own sets over those of config. Lists add up.
func (l List) Overlay(config, own any) {
	for _, o := range l {
		into := o.In(config)
		value := o.In(own)
		switch {
		case value.IsZero():
		case value.Kind() == reflect.Slice:
			// Clipped, since other runs share the list that is added to.
			into.Set(reflect.AppendSlice(into.Slice3(0, into.Len(), into.Len()), value))
		default:
			into.Set(value)
		}
	}
}

// Hand returns a part's own options, in which each field has the value of the
// configuration's field of the same name and type.
func Hand[Part any](config any) Part {
	var part Part
	from := reflect.ValueOf(config)
	for field, into := range reflect.ValueOf(&part).Elem().Fields() {
		value := from.FieldByName(field.Name)
		if field.IsExported() && value.IsValid() && value.Type().AssignableTo(field.Type) {
			into.Set(value)
		}
	}
	return part
}
