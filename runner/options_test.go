package runner_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

func TestEveryOptionsSettingExists(t *testing.T) {
	dir := t.TempDir()
	settings, err := config.Load(runner.Config{Dir: dir, Env: []string{"HOME=" + dir}}.Workspace().Settings())
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range option.Of[runner.Config](option.Setting) {
		if _, err := settings.Values(o.Spelling(option.Setting)); err != nil {
			t.Errorf("%s: %v", o.Name, err)
		}
	}
}

// The workspace gets its options by name, so a renamed field would drop a rule without a word.
func TestTheWorkspaceGetsWhatBoundsARun(t *testing.T) {
	for _, name := range strings.Fields("Env Secrets Deny Allow Verify AllowHosts PassEnv Expose BlockedPaths AddDirs") {
		var run runner.Config
		reflect.ValueOf(&run).Elem().FieldByName(name).Set(reflect.ValueOf([]string{"a"}))
		if got := reflect.ValueOf(run.Workspace()).FieldByName(name); !got.IsValid() || got.IsZero() {
			t.Errorf("%s does not reach the workspace", name)
		}
	}
}
