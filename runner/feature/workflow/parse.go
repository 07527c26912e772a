package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	maxSteps, maxRetries, maxVariables = 100, 10, 100
	// variablePrefix starts each name that a workflow sets. No list could hold all
	// the names, from PATH to GOFLAGS, that change what an allowed command runs.
	variablePrefix = "FLOW_"
)

// Parse reads a workflow. An error is a [*markdown.Error].
func Parse(file *markdown.File) (*Workflow, error) {
	if name, _, _ := ext.SplitInvocation("/" + file.Name); name != file.Name {
		return nil, &markdown.Error{File: file.Label, Err: fmt.Errorf("/%s cannot be typed; name it with letters, digits, - and _", file.Name)}
	}
	d, err := readDocument(file)
	if err != nil {
		return nil, err
	}
	w := &Workflow{File: file, Overrides: transcript.Overrides{From: file.Label}}
	readers := d.overrides(&w.Overrides)
	readers["description"] = help(&w.Description)
	readers["argument-hint"] = help(&w.ArgumentHint)
	readers["steps"] = func(list *yaml.Node) error {
		if list.Kind != yaml.SequenceNode || len(list.Content) > maxSteps {
			return fmt.Errorf("a list of at most %d steps is expected, each starting with a -", maxSteps)
		}
		for _, node := range list.Content {
			step, err := d.step(node, w.Steps)
			if err != nil {
				return d.errorAt(node, err)
			}
			w.Steps = append(w.Steps, step)
		}
		return nil
	}
	if _, err := d.fields(d.root, readers); err != nil {
		return nil, err
	}
	if len(w.Steps) == 0 {
		return nil, d.errorAt(d.root, errors.New("it has no steps; list them under steps:"))
	}
	return w, nil
}

// help reads a text that is only shown, so nothing in it is worth refusing the file for.
func help(field *string) reader {
	return func(node *yaml.Node) error {
		*field = prose.OneLine(node.Value)
		return nil
	}
}

func (d *document) overrides(o *transcript.Overrides) map[string]reader {
	return map[string]reader{
		"agent": d.into(&o.Agent),
		"model": d.into(&o.Model),
		"mode": d.text(func(text string) error {
			mode, err := permission.ParseMode(text)
			o.Mode = string(mode)
			return err
		}),
	}
}

func (d *document) step(node *yaml.Node, earlier []*Step) (*Step, error) {
	step := &Step{ID: strconv.Itoa(len(earlier) + 1), line: node.Line}
	step.Overrides.From = fmt.Sprintf("%s:%d", d.label, node.Line)
	forPrompt := d.promptKeys(step, earlier)
	forCommand := d.commandKeys(step, earlier)
	readers := d.commonKeys(step, earlier)
	maps.Copy(readers, forPrompt)
	maps.Copy(readers, forCommand)
	seen, err := d.fields(node, readers)
	if err != nil {
		return nil, err
	}
	if (seen["prompt"] == nil) == (seen["run"] == nil) {
		return nil, errors.New("a step has either a prompt or a run; start each step with a -")
	}
	kind := "prompt"
	foreign := forCommand
	if step.Command != "" {
		kind = "run"
		foreign = forPrompt
	}
	for _, name := range slices.Sorted(maps.Keys(foreign)) {
		if key := seen[name]; key != nil {
			return nil, d.errorAt(key, fmt.Errorf("%s does not apply to a %s step; take it out", name, kind))
		}
	}
	return step, nil
}

func (d *document) commonKeys(step *Step, earlier []*Step) map[string]reader {
	return map[string]reader{
		"id": d.text(func(id string) error {
			step.ID = id
			if !isWord(id, "-_") || unicode.IsDigit(rune(id[0])) {
				return fmt.Errorf("%.40q must be up to 64 letters, digits, - and _, and not start with a digit", id)
			}
			if other := findStep(earlier, id); other != nil {
				return fmt.Errorf("the step at line %d is %s too; rename one", other.line, other.ID)
			}
			return nil
		}),
		"if": d.text(func(text string) (err error) {
			step.condition, err = parseCondition(text, earlier)
			return err
		}),
		"retries": d.text(func(text string) (err error) {
			if step.retries, err = strconv.Atoi(text); err != nil || step.retries < 0 || step.retries > maxRetries {
				return fmt.Errorf("%.40q is not a whole number from 0 to %d", text, maxRetries)
			}
			return nil
		}),
		"continue-on-error": func(node *yaml.Node) error {
			if node.Value == "" || node.Decode(&step.continueOnError) != nil {
				return errors.New("true or false is expected, without quotes")
			}
			return nil
		},
		"schema": func(node *yaml.Node) (err error) {
			step.schemaLine = node.Line
			if node.Kind == yaml.MappingNode {
				step.schema, err = appendJSON(nil, node)
				return err
			}
			if !strings.HasPrefix(strings.TrimSpace(node.Value), "{") {
				return errors.New("a JSON Schema is expected here, written as YAML or JSON")
			}
			step.schema = []byte(node.Value)
			return nil
		},
	}
}

func (d *document) promptKeys(step *Step, earlier []*Step) map[string]reader {
	readers := d.overrides(&step.Overrides)
	readers["prompt"] = d.text(func(text string) (err error) {
		step.prompt, err = parseTemplate(text, earlier)
		return err
	})
	readers["tools"] = func(node *yaml.Node) error {
		step.Overrides.Tools = []string{}
		add := d.text(func(text string) error {
			step.Overrides.Tools = append(step.Overrides.Tools, markdown.SplitList(text)...)
			return nil
		})
		if node.Kind != yaml.SequenceNode {
			return add(node)
		}
		for _, item := range node.Content {
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	}
	return readers
}

func (d *document) commandKeys(step *Step, earlier []*Step) map[string]reader {
	return map[string]reader{
		"run": d.text(func(text string) error {
			step.Command = text
			if mentionsValue(text) || strings.Contains(text, allArguments) {
				return errors.New(`a value cannot be part of a command's text; set it under env, as in FLOW_NAME: ${{ args.1 }}, and write "$FLOW_NAME"`)
			}
			return nil
		}),
		"timeout": d.text(func(text string) error {
			var limit streamio.Duration
			err := limit.UnmarshalText([]byte(text))
			step.Timeout = time.Duration(limit)
			if err == nil && limit == 0 {
				return errors.New("it must be above zero")
			}
			return err
		}),
		"env": func(node *yaml.Node) error {
			step.variables = map[string]template{}
			return d.pairs(node, func(key, value *yaml.Node) error {
				name := key.Value
				switch _, twice := step.variables[name]; {
				case !strings.HasPrefix(name, variablePrefix) || !isWord(name, "_") || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }):
					return fmt.Errorf("env cannot set %.70q: a name is %s and then letters, digits and _; set any other variable in the command itself", name, variablePrefix)
				case twice:
					return fmt.Errorf("%s is set twice; keep one", name)
				case len(step.variables) == maxVariables:
					return fmt.Errorf("env has more than %d variables", maxVariables)
				}
				return d.text(func(text string) (err error) {
					step.variables[name], err = parseTemplate(text, earlier)
					return err
				})(value)
			})
		},
	}
}

func findStep(steps []*Step, id string) *Step {
	if i := slices.IndexFunc(steps, func(step *Step) bool { return strings.EqualFold(step.ID, id) }); i >= 0 {
		return steps[i]
	}
	return nil
}

func isWord(text, symbols string) bool {
	return len(text) <= 64 && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(symbols, r)
	})
}
