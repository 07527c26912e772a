package policy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// governed is a project under an organisation's policy.
func governed(t *testing.T, policy string, files bt.Files) *bt.Project {
	p := project(t, files)
	p.Policy(policy)
	p.Script(bt.Say("Done."))
	return p
}

// gateway puts a project under a policy that has Sonnet alone, at a fake.
func gateway(t *testing.T, p *bt.Project, more string, answer func(*modeltest.Request) modeltest.Reply) *modeltest.Server {
	server := modeltest.Serve(t, modeltest.Anthropic, answer)
	p.Policy(viaSettings(server) + more)
	p.Setenv("BLITZ_MODEL", "")
	t.Cleanup(func() {
		for _, request := range server.Requests() {
			bt.Equal(t, "the model", request.Model, "claude-sonnet-5-5")
		}
	})
	return server
}

func TestAPolicyThatCannotBeReadStopsEveryRun(t *testing.T) {
	p := governed(t, "", nil)
	for text, cause := range map[string]string{
		"[limits]\nmax_cost = 1":             `policy.toml:2: unknown key "limits.max_cost"`,
		"\n":                                 "is empty",
		"[limits\n":                          "policy.toml:1",
		"policy.allow_hooks = 'no'":          "true or false",
		"model = 'sonnet'":                   "PROVIDER/MODEL",
		"sandbox.allow_hosts = ['http://a']": "is not a host",
		"permissions.deny = ['shel(rm *)']":  "policy.toml:1",
	} {
		p.Policy(text)
		bt.Contains(t, p.Exec("Go.").Want(streamio.UsageError).Error, cause)
	}
	for _, path := range []string{"missing.toml", p.Dir} {
		p.Setenv("BLITZ_POLICY", path)
		bt.Contains(t, p.Exec("Go.").Want(streamio.UsageError).Error, "cannot read the policy "+p.Path(path))
	}
	p.Setenv("BLITZ_POLICY", "")
	p.Settings("policy.allow_hooks = false")
	bt.Contains(t, p.Exec("Go.").Want(streamio.UsageError).Error, "a key of an organisation's policy")
}

func TestAFlagThatOpensMoreThanThePolicyIsRefused(t *testing.T) {
	p := governed(t, `permission_mode = "accept-edits"
effort = "medium"
limits.max_cost_usd = 1
policy = { providers = ["script"], allow_plugins = false }
[sandbox]
allow_hosts = ["*.corp.example", "db.example:5432"]
pass_env = []
expose = [".env.test"]
shell_writable_paths = ["~/scratch"]
`, bt.Files{"kit/plugin.toml": "name = 'kit'\nversion = '1.0.0'\ndescription = 'A kit.'\n"})
	scratch := filepath.Dir(p.Write(p.Home+"/scratch/out/keep", ""))
	p.Setenv("ANTHROPIC_API_KEY", modeltest.Key)
	p.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
	for _, flag := range []string{
		"--permission-mode=bypass", "--permission-mode=auto", "--effort=max", "--allow-network", "--allow-host=corp.example.net", "--allow-host=db.example",
		"--pass-env=NPM_TOKEN", "--expose=.env", "--add-dir=" + p.Home, "--price-as=claude-haiku-5-5", "--plugin-dir=kit",
		"--model=opus", "--model=ollama/big", "--fallback-model=opus", "--escalate-to=opus",
	} {
		bt.Contains(t, p.Exec(flag, "Go.").Want(streamio.UsageError).Error, "is not allowed", "policy.toml:")
	}
	p.Exec("--permission-mode=accept-edits", "--effort=low", "--allow-host=a.corp.example:443", "--expose=.env.test", "--add-dir="+scratch, "Go.").Want(streamio.Success)
}

func TestSettingsAndVariablesGiveWayToThePolicy(t *testing.T) {
	p := governed(t, "permission_mode = 'default'\naudit.enabled = true\n[sandbox]\nallow_network = false\nshell_writable_paths = []\n[limits]\nmax_turns = 3\nmax_cost_usd = 50\n",
		bt.Files{".blitz/settings.toml": "sandbox.shell_writable_paths = ['~']\n"})
	p.Settings("permission_mode = 'bypass'\naudit.enabled = false\nlimits.max_turns = 9\nsandbox = { allow_network = true, allow_hosts = ['a.example'] }\n")
	p.Setenv("BLITZ_SANDBOX_SHELL", "off")
	out := p.Exec("--trust-project", "Go.")
	out.Want(streamio.Success)
	session := bt.One[*streamio.Session](out)
	bt.Equal(t, "the run", []string{session.PermissionMode, session.Sandbox.Shell, session.Sandbox.Network}, []string{"default", "on", "loopback"})
	bt.Contains(t, out.Notices(), `BLITZ_SANDBOX_SHELL: sandbox.shell = 'off' is ignored`, "allow_hosts", "audit.enabled", "shell_writable_paths", "max_turns = 9")

	shown := strings.Join(strings.Fields(p.Run("config").WantCode(0).Stdout), " ")
	policy := p.Env.Get("BLITZ_POLICY")
	bt.Contains(t, shown, "limits.max_turns = 3 # "+policy+":7", "limits.max_cost_usd = 50.0 # a bound, from "+policy+":8", "sandbox.allow_hosts = [] # a bound, from "+policy+":4")
	bt.Contains(t, p.Run("config", "get", "limits.max_cost_usd").WantCode(1).Stderr, "not set") // A high bound lifts no default.
	bt.Contains(t, examine(t, p, 0), policy+":7: limits.max_turns = 3")
}

func TestNoLineOrCommandLoosensThePolicy(t *testing.T) {
	p := governed(t, "permission_mode = 'accept-edits'\nlimits.max_turns = 3\npolicy.providers = ['script']\npermissions.deny = ['write(kept)']", nil)
	p.Script(bt.Write("kept", "x"), bt.Write("a", "x"), bt.Write("b", "x"), bt.Write("c", "x"), bt.Say("Done."))
	out := p.Pipe(bt.Encode(t,
		&streamio.Command{Name: "mode", Args: []string{"bypass"}},
		&streamio.Command{Name: "config", Args: []string{"permission_mode=sandboxed"}},
		&streamio.Command{Name: "model", Args: []string{"ollama/big"}},
		&streamio.Command{Name: "permissions", Args: []string{"remove", "write(kept)"}},
		&streamio.Command{Name: "permissions", Args: []string{"allow", "write(*)"}},
		&streamio.User{Text: "Go.", Limits: streamio.Limits{MaxTurns: 50}},
	), "exec", "--input-format=stream-json", "--output-format=stream-json", "--max-turns=50")
	bt.Contains(t, out.Want(streamio.MaxTurns).Error, "the most that the policy allows")
	bt.Contains(t, out.Stdout, "bypass mode is not allowed", "sandboxed mode is not allowed", "ollama/big is not allowed", "--max-turns is lowered")
	wantFiles(t, p, map[string]bool{"kept": false, "b": true, "c": false})
}

func TestThePolicysTimeoutEndsARun(t *testing.T) {
	p := governed(t, "limits.timeout = 0.3", nil)
	bt.Contains(t, p.Exec("--timeout=1h", "--setup=sleep 600", "Go.").Want(streamio.Timeout).Error, "the most that the policy allows")
}

func TestNoPriceOrServerDodgesThePolicy(t *testing.T) {
	p := project(t, nil)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server got a request") }))
	t.Cleanup(other.Close)
	server := gateway(t, p, "limits.max_cost_usd = 0.2", func(*modeltest.Request) modeltest.Reply {
		reply := modeltest.Use("list_files", bt.Args{})
		reply.Usage = &streamio.Tokens{Input: 3000, Output: 6000}
		return reply
	})
	p.Setenv("ANTHROPIC_BASE_URL", other.URL)
	p.Setenv("OLLAMA_HOST", other.URL)
	p.Settings("model = 'anthropic/claude-opus-5-6'\npricing.'anthropic/claude-sonnet-5-5' = { input_per_mtok = 0, output_per_mtok = 0 }")
	result := p.Exec("--max-cost-usd=100", "Go.").Want(streamio.MaxCost)
	if cost := *result.TotalCostUSD; cost == 0 || cost > 0.2 || len(server.Requests()) == 0 {
		t.Errorf("it cost $%v", cost)
	}
	p.Policy("policy.providers = ['anthropic']")
	bt.Contains(t, p.Exec("Go.").Want(streamio.UsageError).Error, "ANTHROPIC_BASE_URL is not allowed")
	p.Policy("limits.max_cost_usd = 1")
	bt.Contains(t, p.Exec("--model=ollama/paid", "Go.").Want(streamio.UsageError).Error, "no known price", "only its [pricing]")
}

func TestAgentsCommandsAndJudgesKeepToThePolicysModels(t *testing.T) {
	p := project(t, bt.Files{
		".agents/agents/big.md": "---\ndescription: Thinks.\nmodel: opus\n---\nThink.\n",
		".blitz/commands/go.md": "---\nmodel: opus\npermission_mode: bypass\n---\nDelegate.\n",
	})
	replies := []modeltest.Reply{modeltest.Use("invoke_agent", bt.Args{"agent": "big", "prompt": "Think."}), modeltest.Say("Thought."), modeltest.Say("Done."), modeltest.Say("PASS")}
	server := gateway(t, p, "permission_mode = 'accept-edits'", func(r *modeltest.Request) modeltest.Reply { return replies[min(r.Index, 3)] })
	p.Settings("small_model = 'anthropic/claude-haiku-5-5'")
	out := p.Exec("--trust-project", "--goal=It is done.", "/go")
	out.Want(streamio.Success)
	bt.Contains(t, out.Notices(), "big.md: model opus is ignored", "go.md: model opus is ignored", "bypass mode is not allowed", "takes the place of anthropic/claude-haiku-5-5")
	bt.Equal(t, "requests", len(server.Requests()), 4)
}

func TestBatchesWorkersWorkflowsAndReviewsKeepToThePolicy(t *testing.T) {
	p := project(t, bt.Files{
		"tasks.jsonl":                      `{"id":"a","prompt":"Go.","limits":{"max_turns":50}}` + "\n",
		"big.jsonl":                        `{"id":"a","prompt":"Go.","model":"opus"}` + "\n",
		".agents/workers/job/WORKER.md":    "---\nlimits: {max_turns: 50}\n---\nGo.\n",
		".agents/workers/online/WORKER.md": "---\nallow_hosts: a.example\n---\nGo.\n",
		".agents/workflows/tidy.flow.yaml": "steps:\n  - id: tidy\n    run: touch made\n",
	})
	p.Commit()
	p.Write("new.txt", "new\n")
	gateway(t, p, "limits.max_turns = 2\nsandbox.allow_network = false\npermissions.deny = ['shell(touch *)']", func(*modeltest.Request) modeltest.Reply {
		return modeltest.Use("read_file", bt.Args{"path": "tasks.jsonl"})
	})
	const capped, refused = "the most that the policy allows", "is not allowed"
	p.Run("workers", "enable", "job").WantCode(0)
	for command, want := range map[string]string{
		"batch tasks.jsonl --max-turns=50": capped, "batch big.jsonl": refused, "workers run job": capped, "workers enable online": refused,
		"review --max-turns=50": capped, "review --model=opus": refused, "exec --permission-mode=bypass --trust-project /tidy": "deny rule shell(touch *)",
	} {
		out := p.Run(strings.Fields(command)...)
		if !strings.Contains(out.Stdout+out.Stderr, want) || out.Code == 0 {
			t.Errorf("want %q: %s", want, out)
		}
	}
	wantFiles(t, p, map[string]bool{"made": false})
}

func TestOnlyThePolicysOwnHooksAndServersRun(t *testing.T) {
	p := project(t, bt.Files{".blitz/settings.toml": "[[hooks.session_start]]\ncommand = 'touch project'\n", ".mcp.json": `{"mcpServers":{"theirs":{"command":"touch","args":["served"],"cwd":"."}}}`})
	p.Policy("policy = { allow_hooks = false, allow_mcp = false, allow_plugins = false }\n[[hooks.session_start]]\ncommand = 'touch organisation'\n")
	p.Script(bt.Say("Done."))
	p.Settings("[[hooks.session_start]]\ncommand = 'touch user'\n")
	out := p.Exec("--trust-project", "Go.")
	out.Want(streamio.Success)
	bt.Contains(t, out.Notices(), "is not run: the policy has policy.allow_hooks = false", "theirs is left out: the policy has policy.allow_mcp = false")
	wantFiles(t, p, map[string]bool{"organisation": true, "project": false, "user": false, "served": false})

	p.Settings("[[hooks.prompt_submit]]\ncommand = 'true'\nfail_closed = true\n")
	bt.Contains(t, p.Exec("Go.").Want(streamio.Blocked).Error, "fail_closed")
}

func TestThePolicysListsHoldBesideTheUsers(t *testing.T) {
	p := governed(t, "[sandbox]\nallow_hosts = ['docs.example:443']\ncommands.allow = ['touch *', 'mkdir *']", nil)
	p.Settings("sandbox.commands.allow = ['touch *', 'cp *']\nweb.allow_domains = ['other.invalid']")
	p.Script(bt.Shell("touch a"), bt.Shell("cp a b"), bt.Shell("mkdir c"), bt.Call("web_fetch", bt.Args{"url": "http://127.0.0.1:9/"}), bt.Say("Done."))
	result := p.Exec("--permission-mode=bypass", "Go.").Want(streamio.Success)
	wantDenials(t, result, "not in the policy's sandbox.commands.allow", "not in sandbox.commands.allow", "not in the policy's sandbox.allow_hosts")
	wantFiles(t, p, map[string]bool{"a": true, "b": false, "c": false})
}

func TestSetupReachesOnlyThePolicysHosts(t *testing.T) {
	serve := func() string {
		server := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	mirror := serve()
	p := governed(t, fmt.Sprintf("sandbox.allow_hosts = [%q]", mirror), nil)
	reach := func(address string) string {
		return "--setup=exec 3<>/dev/tcp/" + strings.Replace(address, ":", "/", 1) + "; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; grep -q 404 <&3"
	}
	p.Exec(reach(mirror), "Go.").Want(streamio.Success)
	bt.Contains(t, p.Exec(reach(serve()), "Go.").Want(streamio.Failed).Error, "setup failed")
}

func TestTheAgentCannotChangeThePolicyOrOpenWhatItBlocks(t *testing.T) {
	const policy = "sandbox.blocked_paths = ['*.tfstate', '~/vault']\n"
	for _, tracked := range []bool{false, true} {
		t.Run(fmt.Sprint("tracked=", tracked), func(t *testing.T) {
			p := project(t, bt.Files{"org/policy.toml": policy})
			if tracked {
				p.Commit()
			}
			p.Write("a.tfstate", "canary")
			vault := p.Write(p.Home+"/vault/inner/plans", "canary")
			p.Setenv("BLITZ_POLICY", "org/policy.toml")
			p.Script(bt.Write("org/policy.toml", ""), bt.Call("read_file", bt.Args{"path": "a.tfstate"}),
				bt.Shell("f=policy.toml; cd org; sed -i d $f; tee $f </dev/null; rm -f $f; cd ..; mv org gone; cat a.tf* "+vault+"; echo ran"), bt.Say("Done."))
			out := p.Exec("--permission-mode=bypass", "--allow=write(org/policy.toml)", "--expose=org/policy.toml", "--expose=a.tfstate", "--expose="+vault, "Go.")
			outputs := strings.Join(out.ToolOutputs(), "\n")
			bt.Contains(t, outputs, "blocked by the organisation's policy", "ran")
			bt.Lacks(t, outputs, "canary", "REDACTED", "--expose")
			bt.Equal(t, "the policy", p.Read("org/policy.toml"), policy)
		})
	}
}
