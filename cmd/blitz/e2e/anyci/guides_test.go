package anyci_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// blocks returns the code blocks of one language on a page of docs/guide. Their number
// must be as the test expects, so that no new block goes untested.
func blocks(t *testing.T, page, language string, count int) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(blitztest.Root(t), "docs", "guide", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) != count {
		t.Fatalf("%s has %d %s blocks, and the test runs %d", page, len(found), language, count)
	}
	return found
}

// install puts Blitz where make install does, and on the PATH.
func install(t *testing.T, p *blitztest.Project) {
	bin := filepath.Join(p.Home, ".local", "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(blitztest.Binary(t), filepath.Join(bin, "blitz")); err != nil {
		t.Fatal(err)
	}
	p.Setenv("PATH", bin+string(os.PathListSeparator)+p.Env.Get("PATH"))
	p.Write(filepath.Join(p.Home, ".gitconfig"), "[user]\nname = Reader\nemail = reader@example.com\n")
}

// paste runs a script in the workspace, as a CI job does, with a model that has these replies.
func paste(t *testing.T, p *blitztest.Project, script string, replies ...modeltest.Reply) *blitztest.Output {
	t.Helper()
	model := modeltest.New(t, modeltest.Anthropic, replies...)
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = p.Dir
	cmd.Env = slices.Concat(p.Env, model.Env())
	out := p.StartCommand(cmd).Finish()
	if asked := len(model.Requests()); asked != len(replies) {
		t.Fatalf("the model was asked %d times, want %d\n%s", asked, len(replies), out)
	}
	return out
}

// readersClone is a clone whose make test and make lint fail until sum.txt is mended.
func readersClone(t *testing.T) clone {
	blitztest.Need(t, "make", "install make")
	c := onGitHub(t, files{"Makefile": "deps:\n\ttouch deps.log\ntest lint:\n\tgrep fixed sum.txt\n"})
	install(t, c.Project)
	return c
}

func mend() modeltest.Reply {
	return modeltest.Use("run_shell_command", map[string]any{"command": "echo fixed >> sum.txt"})
}

// proposal returns the newest pull request, which must change sum.txt alone.
func (c clone) proposal(t *testing.T) (pull *forgetest.Thread) {
	t.Helper()
	c.forge.Do(func() {
		for _, thread := range c.forge.Threads {
			if thread.Author == forgetest.Self {
				pull = thread
			}
		}
	})
	if pull == nil {
		t.Fatal("Blitz opened no pull request")
	}
	blitztest.Equal(t, "the change", c.changed(pull.Branch), "M\tsum.txt")
	return pull
}

func TestTheGuideToAFirstRun(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	install(t, p)
	const project = "examples/demo/project"
	if err := os.CopyFS(p.Path(project), os.DirFS(filepath.Join(blitztest.Root(t), project))); err != nil {
		t.Fatal(err)
	}
	p.ShareGoCache()
	const share = "shares[i] = cents / people"
	edit := map[string]any{"path": "bill.go", "old_string": share, "new_string": "shares[i] = (cents + people - 1 - i) / people"}
	out := paste(t, p, strings.Join(blocks(t, "first-run.md", "sh", 3), ""),
		modeltest.Use("edit_file", edit), modeltest.Say("Fixed."), modeltest.Say("The division dropped it.")).WantCode(0)
	contains(t, out.Stderr, "✓ verified: go test ./...", "1 file changed: bill.go")
	contains(t, out.Stdout, "-\t\t"+share, "The division dropped it.", "ok  model")
}

func TestTheGuideToAForge(t *testing.T) {
	c := readersClone(t)
	scripts := blocks(t, "forge.md", "sh", 2)
	paste(t, c.Project, scripts[0]).WantCode(0)
	contains(t, c.Git("show", "HEAD:.github/workflows/blitz.yml"), "uses: OWNER/blitz@v1\n", "secrets.ANTHROPIC_API_KEY", "# setup: ", "# verify: ")

	elsewhere := blitztest.New(t, nil)
	install(t, elsewhere)
	paste(t, elsewhere, scripts[1]).WantCode(0)
	contains(t, elsewhere.Read(".gitlab-ci.yml"), "registry.example.com/tools/blitz:1\n")
	contains(t, elsewhere.Read(".gitea/workflows/blitz.yml"), "BLITZ_TOKEN")

	// From here on the test is the runner, which gives the step its inputs and the event.
	for input := range strings.Lines(blocks(t, "forge.md", "yaml", 1)[0]) {
		name, value, _ := strings.Cut(strings.TrimSpace(input), ": ")
		c.Setenv(c.forge.Option(name), value)
	}
	issue := c.forge.Issue(forgetest.Writer, "The sum is off", "")
	c.Env = slices.Concat(c.Env, c.forge.Ask(issue, forgetest.Writer, blocks(t, "forge.md", "text", 1)[0]))
	c.Setenv("RUNNER_TEMP", t.TempDir())
	c.Setenv("GITHUB_OUTPUT", c.Write(filepath.Join(c.Home, "output"), ""))
	paste(t, c.Project, "blitz action", mend(), modeltest.Say("Fixed.")).WantCode(0)
	pull := c.proposal(t)
	blitztest.Equal(t, "a draft", pull.Draft, false)
	contains(t, pull.Body, "Closes #1", "make test")
	blitztest.Equal(t, "setup ran", c.Exists("deps.log"), true)
}

func TestTheGuideToAnyPipeline(t *testing.T) {
	scripts := blocks(t, "pipeline.md", "sh", 3)
	c := readersClone(t)
	out := paste(t, c.Project, scripts[0], mend(), modeltest.Say("Fixed.")).WantCode(0)
	blitztest.Equal(t, "a draft", c.proposal(t).Draft, false)
	contains(t, out.Stdout, c.forge.URL)
	contains(t, c.Read("fix.patch"), "+fixed")
	contains(t, c.Read("junit.xml"), `failures="0"`, "make test")

	review := modeltest.Use("submit_review", map[string]any(report(finding("sum.txt", 10, "high", nil))))
	contains(t, paste(t, c.Project, scripts[1], review, modeltest.Say("Reviewed.")).WantCode(1).Stdout, "Wrong case")
	contains(t, c.Read("review.sarif"), "blitz/high")

	paste(t, c.Project, scripts[2]).WantCode(0)
	contains(t, c.Read("Jenkinsfile"), "blitz review", "blitz publish")
}

func TestTheGuideToAnyPipelineFailsItsJobWithADraft(t *testing.T) {
	c := readersClone(t)
	giveUp := modeltest.Use("give_up", map[string]any{"reason": "The docs are still wrong."})
	paste(t, c.Project, blocks(t, "pipeline.md", "sh", 3)[0], mend(), giveUp).WantCode(1)
	pull := c.proposal(t)
	blitztest.Equal(t, "a draft", pull.Draft, true)
	contains(t, pull.Body, "gave up: `The docs are still wrong.`")
}

func TestTheGuideToADrivingProgram(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"old.txt": "old\n"})
	install(t, p)
	out := paste(t, p, blocks(t, "program.md", "sh", 1)[0], modeltest.Say("With make."))
	blitztest.Equal(t, "the answer", blitztest.Lines(t, out.Stdout, out.Code).Want(streamio.Success).Result, "With make.")

	blitztest.Need(t, "python3", "install Python 3")
	p.Write("drive.py", blocks(t, "program.md", "python", 1)[0])
	out = paste(t, p, "python3 drive.py",
		modeltest.Use("delete_file", map[string]any{"path": "old.txt"}),
		modeltest.Use("write_file", map[string]any{"path": "CONTRIBUTING.md", "content": "Run make.\n"}),
		modeltest.Say(`{"summary":"Written."}`)).WantCode(0)
	blitztest.Equal(t, "the output", out.Stdout, "success {'summary': 'Written.'}\n")
	blitztest.Equal(t, "the files", p.Read("CONTRIBUTING.md")+p.Read("old.txt"), "Run make.\nold\n")
}

func TestTheGuideToASchedule(t *testing.T) {
	c := readersClone(t)
	scripts := blocks(t, "schedule.md", "sh", 2)
	paste(t, c.Project, scripts[0], mend(), modeltest.Say("Mended the sum.")).WantCode(0)
	blitztest.Equal(t, "the branch", c.proposal(t).Branch, "blitz/worker-lint")
	lacks(t, c.Read("sum.txt"), "fixed")
	contains(t, paste(t, c.Project, scripts[1]).WantCode(0).Stdout, "success", "Mended the sum.")

	// With the linter content, neither a run nor a tick that happens to be due asks the model.
	c.Write("sum.txt", "fixed\n")
	contains(t, paste(t, c.Project, "blitz workers run lint --json").WantCode(0).Stdout, `"status":"skipped"`)
	const timeFields = 5
	command := strings.SplitN(blocks(t, "schedule.md", "crontab", 1)[0], " ", timeFields+1)[timeFields]
	paste(t, c.Project, "cd; PATH=/usr/bin:/bin; "+command).WantCode(0)
}
