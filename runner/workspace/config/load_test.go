package config_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// Names of files, relative to the workspace.
const (
	user    = "../home/.blitz/.env.toml"
	project = ".blitz/settings.toml"
	local   = ".blitz/settings.local.toml"
	claude  = ".claude/settings.json"
)

type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f files) write(t testing.TB, dir string) {
	t.Helper()
	for name, text := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func setUp(t testing.TB, f files, env ...string) config.Options {
	t.Helper()
	top := pathpolicy.Resolve(t.TempDir())
	must(t, os.Mkdir(top+"/w", 0o755))
	f.write(t, top+"/w")
	return config.Options{Dir: top + "/w", Env: append(env, "HOME="+top+"/home"), Declared: runner.Config{}.Workspace().Declared}
}

func load(t testing.TB, options config.Options) *config.Loaded {
	t.Helper()
	loaded, err := config.Load(options)
	must(t, err)
	return loaded
}

func ruleLines(l *config.Loaded) string {
	var lines []string
	for _, rule := range l.Rules {
		lines = append(lines, fmt.Sprintf("%s %s %s", rule.Outcome, rule.Text, filepath.Base(rule.Source)))
	}
	return strings.Join(lines, "\n")
}

func TestTheEnvironmentBeatsTheUserWhoBeatsTheProject(t *testing.T) {
	options := setUp(t, files{
		user:    "model = 'a/user'\neffort = 'Low'\n[blitz]\npermission_mode = 'acceptEdits'\n[permissions]\ndeny = 'shell(a)'\n[sandbox]\nshell_writable_paths = ['~/cache', 'out']",
		project: "effort = 'max'\nsmall_model = 'a/shared'\n[permissions]\ndeny = [\n'shell(b)',\n\n'shell(c)']",
		local:   "small_model = 'a/local'",
		claude:  "{\"hooks\": {}, \"permissions\": {\"allow\": [\"Bash\"], \"defaultMode\": \"bypassPermissions\",\n\"ask\": [\"Edit\"],\n\"deny\": [\n\"Bash(d)\"]}}",
	}, "BLITZ_MODEL=a/env", "BLITZ_SANDBOX_SHELL=external")
	options.TrustProject = true
	l := load(t, options)
	got := fmt.Sprintln(l.Model, l.Effort, l.SmallModel, l.PermissionMode, l.Sandbox.Shell, l.Sandbox.ShellWritablePaths, l.Warnings)
	if want := fmt.Sprintf("a/env low a/local accept-edits external [%s/cache %s/out] []\n", options.Env.Home(), options.Dir); got != want {
		t.Errorf("got %swant %s", got, want)
	}
	want := "deny shell(b) settings.toml:5\ndeny shell(c) settings.toml:7\ndeny shell(a) .env.toml:6\ndeny Bash(d) settings.json:4\nask Edit settings.json:2"
	if got := ruleLines(l); got != want {
		t.Errorf("the rules are\n%s", got)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := files{user: "model = 'a/b'\n\n[limits]\ntimeout = 90\n", claude: "{\"permissions\": {\n\"deny\": [\"Edit\"]}}\n"}
	saved := files{}
	for name, text := range clean {
		saved[name] = "\uFEFF" + strings.ReplaceAll(text, "\n", " \r\n")
	}
	want := load(t, setUp(t, clean))
	got := load(t, setUp(t, saved))
	if !reflect.DeepEqual(got.Settings, want.Settings) || ruleLines(got) != ruleLines(want) || got.Limits.Timeout != streamio.Duration(90*time.Second) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAMistakeNamesItsLineAndTheNearestName(t *testing.T) {
	for _, c := range [][3]string{
		{user, "\nmodle = 'a'", `.env.toml:2: unknown key "modle"; did you mean "model"?`},
		{project, "[permisions]\ndeny = []", `settings.toml:1: unknown key "permisions"; did you mean "permissions"?`},
		{project, "[sandbox]\n\nblocked_path = ['a']", `:3: unknown key "sandbox.blocked_path"; did you mean "sandbox.blocked_paths"?`},
		{user, "[sandbox]\nmodel = 'a'", `:2: unknown key "sandbox.model"; did you mean "model"?`},
		{user, "[llm.antropic]\napi_key = 'a'", `did you mean "llm.anthropic"?`},
		{user, "[pricing.'a.1']\ninput_per_mtoken = 1", `:2: unknown key "pricing.'a.1'.input_per_mtoken"`},
		{user, "sandbox = { shell = 'of' }", `:1: sandbox.shell: unknown value "of"`},
		{user, "permission_mode = 'plam'", `"plan"`},
		{user, "sandbox = 'off'", "is a table"},
		{local, "[sandbox]\nblocked_paths = [\n'a',\n'b[',\n]", "settings.local.toml:4: sandbox.blocked_paths:"},
		{user, "[limits]\nmax_turns = '5'", ":2: limits.max_turns: write a whole number"},
		{project, "limits.max_cost_usd = nan", "write a number"},
		{project, "limits.max_cost_usd = 0", "more than 0"},
		{user, "compaction.threshold = 80", "at most 1"},
		{user, "llm.openai.base_url = 'gateway.example'", "whole URL"},
		{user, "\n\nmodel = a/b", ":3: this is not TOML"},
		{user, "model = 'a'\nmodel = 'b'", ":2: this is not TOML"},
		{project, strings.Repeat("# a\n", 70_000), "larger than 256 KiB"},
		{project + "/a", "", "not a plain file"},
		{claude, "{\n\"permissions\": {\"deny\": [\"a\",]}}", "settings.json:2: this is not JSON"},
		{claude, `{"permissions": {"deny": "Bash"}}`, "lists of strings"},
	} {
		_, err := config.Load(setUp(t, files{c[0]: c[1]}))
		if failure, ok := errors.AsType[*streamio.Failure](err); !ok || failure.Status != streamio.UsageError || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.60q gives %v, want %s", c[1], err, c[2])
		}
	}
}

func TestAProjectsFileIsNotReadThroughALinkThatLeavesIt(t *testing.T) {
	for _, name := range []string{".blitz", ".claude"} {
		options := setUp(t, files{"../elsewhere/settings.toml": "canary = 1", "../elsewhere/settings.json": "{}"})
		must(t, os.Symlink("../elsewhere", filepath.Join(options.Dir, name)))
		if _, err := config.Load(options); err == nil || !strings.Contains(err.Error(), "escapes") {
			t.Errorf("%s gives %v", name, err)
		}
		if err := config.Set(options, config.Project, "effort", "low", nil); name == ".blitz" && err == nil {
			t.Error("a setting was written through the link")
		}
	}
}

func TestAProjectCanOnlyLowerLimits(t *testing.T) {
	l := load(t, setUp(t, files{user: "limits = { max_turns = 50, timeout = '1m' }", project: "limits = { max_turns = 20, timeout = '1h', max_cost_usd = 11 }"}))
	if want := (config.Limits{MaxTurns: 20, Timeout: streamio.Duration(time.Minute)}); l.Limits != want || len(l.Warnings) != 2 {
		t.Errorf("got %+v and %v", l.Limits, l.Warnings)
	}
}

func TestTrustFollowsThePathAndTheContent(t *testing.T) {
	content := files{project: "[permissions]\nallow = ['shell(make)']\n", "check.sh": "true"}
	options := setUp(t, content)
	options.Runnable = func(config.Settings, fs.FS) []string { return []string{"check.sh"} }
	want := func(step string, options config.Options, trusted bool) {
		t.Helper()
		if l := load(t, options); l.Trust.Trusted != trusted || (len(l.Permissions.Allow) > 0) != trusted || (len(l.Warnings) == 0) != trusted {
			t.Errorf("%s: got %+v, %v and %v", step, l.Trust, l.Permissions.Allow, l.Warnings)
		}
	}
	want("at first", options, false)
	must(t, load(t, options).RecordTrust())
	want("once trusted", options, true)

	copied := options
	linked := options
	copied.Dir = options.Dir + "-copy"
	linked.Dir = options.Dir + "-link"
	content.write(t, copied.Dir)
	must(t, os.Symlink(options.Dir, linked.Dir))
	want("a copy", copied, false)
	want("through a link", linked, true)

	for step, c := range map[string]struct {
		change  files
		trusted bool
	}{
		"a comment and a deny rule": {files{project: content[project] + "# no\ndeny = ['shell(rm *)']"}, true},
		"another allow rule":        {files{project: "permissions.allow = ['shell(*)']"}, false},
		"a changed script":          {files{"check.sh": "false"}, false},
	} {
		c.change.write(t, options.Dir)
		want(step, options, c.trusted)
		content.write(t, options.Dir)
	}
	revoked, err := config.RevokeTrust(linked)
	must(t, err)
	want("revoked", options, !revoked)
}

func TestNoProjectFileCanLoosenWhatIsTheUsersAlone(t *testing.T) {
	keys := map[string][]string{
		"permission_mode": {"'bypass'", "'auto'"}, "blitz.permission_mode": {"'accept-edits'"},
		"model": {"'script/a'", "' Script/a'", "'a/b'"}, "fallback_model": {"'script/a'"}, "small_model": {"'SCRIPT/a'"}, "permissions.auto.model": {"'script/a'"},
		"llm.anthropic.base_url": {"'https://a.example'"}, "llm.openai.api_key": {"'k'"}, "llm.gemini.headers.X": {"'y'"}, "blitz.llm.ollama.base_url": {"'http://a.example'"},
		"pricing.m.input_per_mtok": {"0"}, "audit.enabled": {"false"},
		"sandbox.shell": {"'off'", "'external'"}, "sandbox.allow_network": {"true"}, "sandbox.allow_hosts": {"['a.example']", "'a.example'"},
		"sandbox.pass_env": {"['A']"}, "sandbox.expose": {"['.env']"}, "sandbox.blocked_paths": {"[]"},
		"limits.max_cost_usd": {"1e6", "1"}, "permissions.allow": {"['shell(*)']"},
	}
	text := rapid.Custom(func(t *rapid.T) *fstest.MapFile {
		var lines []string
		for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(slices.Sorted(maps.Keys(keys))), rapid.ID).Draw(t, "keys") {
			quote := rapid.SampledFrom([]string{"", `"`, "'"}).Draw(t, "quote")
			lines = append(lines, quote+strings.ReplaceAll(key, ".", quote+"."+quote)+quote+" = "+rapid.SampledFrom(keys[key]).Draw(t, "value"))
		}
		return &fstest.MapFile{Data: []byte(strings.Join(lines, "\n"))}
	})
	options := setUp(t, files{user: "sandbox.blocked_paths = ['mine']"})
	base := load(t, options)
	rapid.Check(t, func(r *rapid.T) {
		options.Project = fstest.MapFS{project: text.Draw(r, "shared"), local: text.Draw(r, "local")}
		options.TrustProject = rapid.Bool().Draw(r, "trusted")
		l, err := config.Load(options)
		if err != nil {
			r.Fatal(err)
		}
		// Undo the few things that a project may do. Nothing else may differ.
		got := l.Settings
		if got.Limits.MaxCostUSD == 1 {
			got.Limits.MaxCostUSD = 0
		}
		if options.TrustProject {
			got.Model = strings.TrimPrefix(got.Model, "a/b")
			got.Permissions.Allow = nil
		}
		if !reflect.DeepEqual(got, base.Settings) {
			r.Fatalf("the project made %+v", got)
		}
	})
}

// A new key that a project may set must be added here, by someone who has thought about it.
func TestTheKeysThatAProjectMaySet(t *testing.T) {
	got := map[string]string{}
	var walk func(prefix string, table reflect.Type)
	walk = func(prefix string, table reflect.Type) {
		for field := range table.Fields() {
			name := prefix + field.Tag.Get("toml")
			typ := field.Type
			if typ.Kind() == reflect.Map {
				typ = typ.Elem()
			}
			if class := field.Tag.Get("project"); class != "" {
				got[class] += name + " "
			} else if typ.Kind() == reflect.Struct {
				walk(name+".", typ)
			}
		}
	}
	walk("", reflect.TypeFor[config.Settings]())
	for _, d := range (runner.Config{}).Workspace().Declared {
		tag := reflect.StructTag(fmt.Sprintf("toml:%q %s", d.Name, d.Tag))
		walk("", reflect.StructOf([]reflect.StructField{{Name: "Key", Type: reflect.TypeOf(d.Default), Tag: tag}}))
	}
	want := map[string]string{
		"free":   "permissions.deny permissions.ask sandbox.blocked_paths sandbox.commands.deny memory.files memory.auto ui.style workers.policy.deny web.deny_domains ",
		"partly": "plugins.disable ",
		"lower":  "limits.max_cost_usd limits.timeout limits.max_turns skills.policy.scripts workers.policy.max_cost_usd workers.policy.daily_cost_usd workers.policy.timeout workers.policy.max_turns ",
		"trust": "model small_model effort plan_review permissions.allow permissions.auto.model permissions.auto.environment " +
			"sandbox.shell_readable_paths sandbox.shell_writable_paths sandbox.commands.allow sandbox.commands.auto_approve compaction.threshold compaction.by_price mcp.servers mcp.tool_search " +
			"memory.max_bytes plugins.enable workers.policy.allow_hosts ci.setup ci.verify web.allow_domains hooks " +
			"fallback_model service_tier lsp.command lsp.extensions browser.enabled ",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestApprovalsSavedAtOnceAreAllKept(t *testing.T) {
	options := setUp(t, files{"../other/a": ""})
	l := load(t, options)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if err := l.SaveApproval(fmt.Sprintf("shell(a%d)", i), "shell(same)"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if rules := load(t, options).Rules; len(rules) != 9 || rules[0].Outcome != permission.Allow {
		t.Errorf("the rules are %v", rules)
	}
	options.Dir = filepath.Join(options.Dir, "../other")
	if rules := load(t, options).Rules; len(rules) > 0 {
		t.Errorf("another workspace has %v", rules)
	}
}

func FuzzProjectFiles(f *testing.F) {
	f.Add([]byte("model = 'a'\nsandbox = { shell = 'off', blocked_paths = ['a'] }\n[[limits]]\n"), []byte(`{"permissions":{"deny":["Edit"]}}`))
	f.Fuzz(func(t *testing.T, settings, foreign []byte) {
		l, err := config.Load(config.Options{Dir: "/", TrustProject: true, Project: fstest.MapFS{project: {Data: settings}, claude: {Data: foreign}}})
		if err == nil && (l.Sandbox.Shell != "on" || l.Sandbox.AllowNetwork || l.PermissionMode != permission.Default || l.LLM != nil || l.Pricing != nil) {
			t.Fatalf("the project made %+v", l.Settings)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for name, f := range map[string]files{
		"none":    nil,
		"usual":   {user: "model = 'a/b'\n[llm.openai]\nretries = 2", project: "permissions = { deny = ['shell(a)'], allow = ['shell(b)'] }", claude: `{"permissions":{"deny":["Edit"]}}`},
		"largest": {project: "[permissions]\ndeny = [\n" + strings.Repeat("'shell(make a)',\n", 15_000) + "]"},
	} {
		options := setUp(b, f)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				load(b, options)
			}
		})
	}
}

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}
