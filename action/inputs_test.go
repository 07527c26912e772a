package action_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
)

var update = flag.Bool("update", false, "add the inputs that action.yml lacks")

func TestTheActionHasEveryDeclaredInput(t *testing.T) {
	const path = "../action.yml"
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var action struct {
		Inputs map[string]struct{ Default string }
	}
	if err := yaml.Unmarshal(content, &action); err != nil {
		t.Fatal(err)
	}
	text := string(content)
	for _, o := range option.Of[runner.Config](option.Input) {
		name := o.Spelling(option.Input)
		input, found := action.Inputs[name]
		if !found {
			entry := fmt.Sprintf("  %s:\n    description: %q\n", name, o.Tag.Get("help"))
			text = strings.Replace(text, "\noutputs:\n", entry+"\noutputs:\n", 1)
		} else if given := strings.TrimSuffix(input.Default, "false"); given != "" && given != o.Tag.Get("forge") {
			t.Errorf("the default of %s is %q in action.yml, and %q in its declaration", name, given, o.Tag.Get("forge"))
		}
		const last = "        INPUT_DRY_RUN:"
		variable := fmt.Sprintf("        INPUT_%s: ${{ inputs.%s }}\n", strings.ToUpper(strings.ReplaceAll(name, "-", "_")), name)
		if !strings.Contains(text, variable) {
			text = strings.Replace(text, last, variable+last, 1)
		}
	}
	switch {
	case text == string(content):
	case *update:
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Error("action.yml lacks an input that runner.Config declares; run go test ./action -update")
	}
}
