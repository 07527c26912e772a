package permission_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

type effect = permission.Effect

const (
	allow = permission.Allow
	ask   = permission.Ask
	deny  = permission.Deny
)

// workspace makes a small project, with a file and a home folder beside it.
func workspace(t testing.TB) string {
	t.Helper()
	top := pathpolicy.Resolve(t.TempDir())
	for _, name := range []string{"outside.txt", "home/notes", "w/a.txt", "w/.env", "w/src/main.go", "w/private/plan.txt", "w/odd/--output=x"} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(top, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{"w/odd/out": "../../outside.txt", "w/odd/hook": "../.git/hooks/pre-commit"} {
		if err := os.Symlink(target, filepath.Join(top, name)); err != nil {
			t.Fatal(err)
		}
	}
	return top + "/w"
}

// policy takes rules written as "deny shell(git push *)".
func policy(t testing.TB, dir string, mode permission.Mode, rules ...string) *permission.Policy {
	t.Helper()
	return configured(t, dir, permission.Config{Mode: mode, Tools: []string{"todo", "deploy", "write_file"}}, rules...)
}

func shell(command string) effect { return effect{Tool: "run_shell_command", Command: command} }

func write(dir, name string) effect {
	return effect{Tool: "write_file", Writes: []string{filepath.Join(dir, name)}}
}

func read(dir, name string) effect {
	return effect{Tool: "read_file", Reads: []string{filepath.Join(dir, name)}}
}

func TestModes(t *testing.T) {
	dir := workspace(t)
	calls := []effect{
		read(dir, "a.txt"), shell("ls"), {Tool: "todo"}, write(dir, "a.txt"), shell("make"), {Host: "example.com"},
		write(dir, ".git/hooks/pre-commit"), shell("git push"), shell("rm a.txt"), shell("go test"), read(dir, ".env"),
	}
	for mode, want := range map[permission.Mode]string{
		permission.Default:     "allow allow allow ask    ask    ask    ask  ask  deny allow deny",
		permission.AcceptEdits: "allow allow allow allow  ask    ask    ask  ask  deny allow deny",
		permission.Plan:        "allow allow allow deny   deny   ask    deny deny deny deny  deny",
		permission.DontAsk:     "allow allow allow deny   deny   deny   deny deny deny allow deny",
		permission.Auto:        "allow allow allow review review review ask  ask  deny allow deny",
		permission.Bypass:      "allow allow allow allow  allow  allow  deny ask  deny allow deny",
	} {
		p := policy(t, dir, mode, "deny shell(rm *)", "ask shell(git push *)", "allow shell(git *), shell(rm *), shell(go test *)")
		for i, outcome := range strings.Fields(want) {
			if got := p.Decide(calls[i]); string(got.Outcome) != outcome || got.Reason == "" {
				t.Errorf("%s: %+v gives %+v, want %s", mode, calls[i], got, outcome)
			}
		}
	}
}

func TestModeSpellings(t *testing.T) {
	for name, want := range map[string]permission.Mode{
		"": permission.Default, "acceptEdits": permission.AcceptEdits, "accept_edits": permission.AcceptEdits,
		"dontAsk": permission.DontAsk, "bypassPermissions": permission.Bypass, "PLAN": permission.Plan,
	} {
		if got, err := permission.ParseMode(name); got != want || err != nil {
			t.Errorf("%q gives %q, %v", name, got, err)
		}
	}
	if _, err := permission.ParseMode("accept-edit"); err == nil || !strings.Contains(err.Error(), `"accept-edits"`) {
		t.Errorf("a misspelt mode gives %v", err)
	}
}

func TestRuleSpellings(t *testing.T) {
	dir := workspace(t)
	mcp := func(name string) effect { return effect{Tool: "mcp", MCP: name, Unknown: true} }
	for _, c := range []struct {
		rule      string
		hit, miss effect
	}{
		{"Bash(git *)", shell("git push"), shell("gitk")},
		{"Bash(npm run test:*)", shell("npm run test -- a"), shell("npm run testify")},
		{"Bash(npm run test:*)", shell("npm run test:unit"), shell("npm run build")},
		{`shell(git commit -m "a, b")`, shell("git  commit -m 'a, b'"), shell("git commit -m a")},
		{"shell(timeout 60 make *)", shell("timeout 60 make all"), shell("timeout 60 rm all")},
		{"shell(sudo apt *)", shell("sudo apt update"), shell("apt update")},
		{"shell(DEBUG=1 make)", shell("DEBUG=1 make"), shell("DEBUG=2 make")},
		{"shell(./build.sh)", shell("./build.sh"), shell("./other/build.sh")},
		{"Bash", shell("make"), write(dir, "a")},
		{"EDIT", write(dir, "a"), shell("make")},
		{"run_shell_command(make)", shell("make"), shell("make x")},
		{"Edit(src/**)", write(dir, "src/a/b.go"), write(dir, "lib/src/b.go")},
		{"Edit(/src/**)", write(dir, "src/b.go"), write(dir, "b.go")},
		{"Edit(/" + dir + "/src/**)", write(dir, "src/b.go"), write(dir, "b.go")},
		{"write(*.go)", write(dir, "a/b.go"), write(dir, "a/b.c")},
		{"write(~/notes)", write(dir, "../home/notes"), write(dir, "notes")},
		{"write_file", write(dir, "a"), effect{Tool: "edit_file", Writes: []string{dir + "/a"}}},
		{"delete(build)", effect{Deletes: []string{dir + "/build/a"}}, write(dir, "build/a")},
		{"WebFetch(domain:Example.com)", effect{Host: "EXAMPLE.com.:443"}, effect{Host: "example.com.other.test"}},
		{"web(*.example.com)", effect{Host: "a.b.example.com"}, effect{Host: "notexample.com"}},
		{"search(brave)", effect{Search: "brave"}, effect{Search: "other"}},
		{"mcp__db__query", mcp("db:query"), mcp("db:drop")},
		{"mcp__db", mcp("db:a/b"), mcp("db2:query")},
		{"mcp__db__*", mcp("db:query"), mcp("db2:query")},
		{"mcp(db:get_*)", mcp("db:get_row"), mcp("db:drop")},
		{"deploy", effect{Tool: "deploy", Unknown: true}, effect{Tool: "other", Unknown: true}},
		{"Edit, Bash(make) deploy,", shell("make"), shell("rm a")},
	} {
		for _, outcome := range []permission.Outcome{allow, deny} {
			p := policy(t, dir, permission.Default, string(outcome)+" "+c.rule)
			if hit, miss := p.Decide(c.hit), p.Decide(c.miss); hit.Outcome != outcome || miss.Outcome != ask {
				t.Errorf("%s %s: %+v and %+v", outcome, c.rule, hit, miss)
			}
		}
	}
}

func TestAMistakenRuleIsAnError(t *testing.T) {
	p := policy(t, workspace(t), permission.Default)
	for rule, want := range map[string]string{
		"shel(git *)": `"shell"`, "write_fiel": `"write_file"`, "Bsah(ls)": `"Bash"`, "git push": "shell(git push *)",
		"shell(git *": `end with ")"`, "shell()": "empty", "": "empty", "shell (git *)": "right before", "read(a[)": "glob",
		`shell(echo "a)`: "quote", "web(https://example.com/)": "host alone", "shell(git\u00a0push)": "no-break", "todo(x)": "no pattern", "shell(cd a && make)": "its own rule",
	} {
		err := p.Add(permission.Entry{Outcome: allow, Text: rule, Source: "file:3"})
		if err == nil || !strings.HasPrefix(err.Error(), "file:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", rule, err, want)
		}
	}
	if p.Add(permission.Entry{Outcome: deny, Text: "Bsah(rm *)", Foreign: true}) == nil {
		t.Error("a slip in another agent's file was passed over")
	}
	if err := p.Add(permission.Entry{Outcome: deny, Text: "SlashCommand(x), EnterWorktree", Foreign: true}); err != nil || len(p.Rules()) > 0 {
		t.Errorf("another agent's tool gives %v, and the rules are %v", err, p.Rules())
	}
}

func TestOnlyARuleThatSpellsOutAProtectedPathCoversIt(t *testing.T) {
	dir := workspace(t)
	for rule, want := range map[string]permission.Outcome{
		"write": ask, "write(**)": ask, "write(*.json)": ask, "write_file": ask, "write(.claude/settings.json)": allow, "write(.claude/**)": allow,
	} {
		got := policy(t, dir, permission.AcceptEdits, "allow "+rule).Decide(write(dir, ".claude/settings.json"))
		if got.Outcome != want || got.Forced != (want == ask) {
			t.Errorf("%s gives %+v", rule, got)
		}
	}
}

func TestVerdictsNameTheNarrowRuleAndTheFlag(t *testing.T) {
	dir := workspace(t)
	for _, c := range []struct {
		call          effect
		rules, remedy string
	}{
		{shell("go test ./... | tail -5"), "shell(go test *)", "--allow 'shell(go test *)'"},
		{shell("rm *.o && git push"), `shell(rm \*.o);shell(git push)`, `--allow 'shell(rm \*.o)' --allow 'shell(git push)'`},
		{shell(`touch "it's"`), `shell(touch it\'s)`, `--allow 'shell(touch it\'\''s)'`},
		{shell("rm $x"), "", "--allow 'shell(rm *)'"},
		{shell("$x"), "", "--permission-mode sandboxed"},
		{write(dir, "a.txt"), "write(./a.txt)", "--permission-mode accept-edits"},
		{write(dir, ".mcp.json"), "write(./.mcp.json)", "--allow 'write(./.mcp.json)'"},
		{read(dir, ".env"), "", "--expose .env"},
	} {
		got := policy(t, dir, permission.Default).Decide(c.call)
		if strings.Join(got.Rules, ";") != c.rules || got.Remedy != c.remedy {
			t.Errorf("%+v gives %+v", c.call, got)
		}
	}
}

func TestReadRulesHideFilesFromSearchesAndCommands(t *testing.T) {
	dir := workspace(t)
	p := policy(t, dir, permission.Default, "deny Read(private/**)", "deny Grep", "allow shell(cat *)")
	if !p.Hidden(dir+"/private/plan.txt") || p.Hidden(dir+"/a.txt") {
		t.Error("Hidden does not follow the rule")
	}
	wantCommands(t, p, deny, "cat private/plan.txt", "cat p*/*", "cd private && head plan.txt", "wc < private/plan.txt", "grep -fprivate/plan.txt a.txt", "cat < $x")
	wantCommands(t, p, ask, "grep -rn x .", "rg x", "git log -p", "git status -v", "head $x", "diff . src")
	wantCommands(t, p, allow, "grep x a.txt", "git status", "ls")
}

func TestRulesNarrowAndMatch(t *testing.T) {
	dir := workspace(t)
	p := policy(t, dir, permission.Default)
	rules, err := p.Parse(permission.Entry{Outcome: allow, Text: "Read, Bash(git *), todo"})
	if err != nil {
		t.Fatal(err)
	}
	if !rules[1].Matches(shell("make && git push")) || rules[1].Matches(shell("make")) {
		t.Error("Matches does not look at each part")
	}
	for want, calls := range map[bool][]effect{
		true:  {shell("git push"), read(dir, "a.txt"), {Tool: "todo"}},
		false: {shell("git push; ls"), shell("git log > a"), write(dir, "a"), {Tool: "ask_user_question"}},
	} {
		for _, call := range calls {
			if p.Covers(rules, call) != want {
				t.Errorf("Covers(%+v) is not %v", call, want)
			}
		}
	}
}

func TestRulesChangeWhileCallsAreDecided(t *testing.T) {
	p := policy(t, workspace(t), permission.Default, "allow shell(make)", "deny shell(rm *)")
	var group sync.WaitGroup
	for _, source := range []string{"a", "b", "c"} {
		group.Go(func() {
			p.SetMode(permission.AcceptEdits)
			if err := p.Add(permission.Entries(allow, source, "shell(rm *)")...); err != nil {
				t.Error(err)
			}
			if _, denied := p.Denied(shell("rm a")); !denied || !p.Remove("shell(rm *)", source) {
				t.Error("a rule was lost")
			}
		})
	}
	group.Wait()
	if want := append(permission.Entries(deny, "test", "shell(rm *)"), permission.Entries(allow, "test", "shell(make)")...); !slices.Equal(p.Rules(), want) {
		t.Errorf("the rules are %v", p.Rules())
	}
}

func TestMain(m *testing.M) {
	flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}
