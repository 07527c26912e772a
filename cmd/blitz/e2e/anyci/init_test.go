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
)

func TestInitWritesWhatTheDocsShow(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"sub/a.txt": "a\n"})
	p.Commit()
	for _, command := range [][]string{{"github", "--fork-reviews"}, {"gitlab"}, {"jenkins"}} {
		p.Run(slices.Concat([]string{"init"}, command, []string{"--dir", "sub"})...).WantCode(0)
	}
	project := func(name string) string { return p.Read(filepath.Join(blitztest.Root(t), name)) }
	for file, linked := range map[string]string{
		".github/workflows/blitz.yml": "ci/pipeline/github.yml", ".github/workflows/blitz-forks.yml": "ci/pipeline/github-forks.yml",
	} {
		contains(t, project("docs/github.md"), "](../"+linked+")")
		blitztest.Equal(t, file, p.Read(file), project(linked))
	}
	p.Write(".gitlab-ci.yml", "mine\n")
	contains(t, project("docs/gitlab.md"), "\n"+p.Run("init", "gitlab").WantCode(1).Stdout+"```\n")
	blitztest.Equal(t, "the template", p.Read(".gitlab/ci/blitz.gitlab-ci.yml"), project("ci/gitlab/blitz.gitlab-ci.yml"))
	blitztest.Equal(t, "the Jenkinsfile", p.Read("Jenkinsfile"), project("ci/pipeline/Jenkinsfile"))
	lacks(t, p.Read(".github/workflows/blitz-forks.yml"), "contents: write", "actions/checkout", " run:")
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".gitlab-ci.yml": "mine\n"})
	out := p.Run("init", "gitlab", "--image", "example.com/blitz:2").WantCode(1)
	contains(t, out.Stdout, "BLITZ_IMAGE: example.com/blitz:2\n")
	contains(t, out.Stderr, "Wrote .gitlab/ci/blitz.gitlab-ci.yml", "merge the text above into .gitlab-ci.yml")
	lacks(t, out.Stdout, "stage:", "workflow:")
	blitztest.Equal(t, "the pipeline", p.Read(".gitlab-ci.yml"), "mine\n")

	const workflow = ".github/workflows/blitz.yml"
	p.Run("init", "github", "--action", "acme/blitz@v1.2.3").WantCode(0)
	lacks(t, p.Read(workflow), "OWNER")
	p.Write(workflow, "\ufeff"+strings.ReplaceAll(p.Read(workflow), "\n", "\r\n"))
	contains(t, p.Run("init", "github", "--action", "acme/blitz@v1.2.3", "--fork-reviews").WantCode(0).Stderr, "up to date", "Wrote .github/workflows/blitz-forks.yml")

	if err := os.Symlink("elsewhere", p.Path("Jenkinsfile")); err != nil {
		t.Fatal(err)
	}
	p.Run("init", "jenkins").WantCode(1)
	blitztest.Equal(t, "the link's target exists", p.Exists("elsewhere"), false)

	for _, bad := range [][]string{{"github", "--action", "acme/blitz"}, {"gitlab", "--image", "a\nb: c"}, {"gitlab", "--fork-reviews"}, {"gitea", "--action", "ftp://a/b/c@d"}, {"jenkins", "-d", "missing"}} {
		p.Run(append([]string{"init"}, bad...)...).WantCode(2)
	}
}

func TestInitGiteaHidesNoOtherWorkflows(t *testing.T) {
	t.Parallel()
	const action = "https://git.example.com:3000/acme/blitz@v1"
	for existing, folder := range map[string]string{
		".github/CODEOWNERS":        ".gitea/workflows",
		".github/workflows/ci.yml":  ".github/workflows",
		".forgejo/workflows/ci.yml": ".forgejo/workflows",
	} {
		p := blitztest.New(t, files{existing: "mine\n"})
		contains(t, p.Run("init", "gitea", "--action", action).WantCode(0).Stderr, "BLITZ_TOKEN")
		contains(t, p.Read(folder+"/blitz.yml"), "uses: "+action+"\n")
		contains(t, p.Run("init", "gitea", "--action", action).WantCode(0).Stderr, "up to date")
	}
}

// shellTask would leave a file if a shell read it.
const shellTask = "Add a.txt. '; touch spliced; ' \"$(touch spliced)\" `touch spliced` ${HOME}"

// withBlitzOnPath is the project's environment for a pipeline's scripts.
func withBlitzOnPath(t *testing.T, p *blitztest.Project) []string {
	return p.Env.With("PATH", filepath.Dir(blitztest.Binary(t))+string(os.PathListSeparator)+p.Env.Get("PATH"))
}

func TestTheJenkinsfilesScriptsWorkAndHoldNoText(t *testing.T) {
	c := newClone(t, forgetest.GitHub, nil)
	t.Parallel()
	c.Run("init", "jenkins").WantCode(0)
	text := c.Read("Jenkinsfile")
	scripts := regexp.MustCompile(`(?s)\bsh (?:'''(.*?)'''|'(.*?)')\n`).FindAllStringSubmatch(text, -1)
	blitztest.Equal(t, "scripts, and those in single quotes", []int{len(regexp.MustCompile(`\bsh[ (]`).FindAllString(text, -1)), len(scripts)}, []int{3, 3})
	run := func(i, code int, replies ...blitztest.Reply) {
		script := scripts[i][1] + scripts[i][2]
		lacks(t, script, "$")
		c.Script(append(replies, say("Done."))...)
		cmd := exec.Command("sh", "-xec", script)
		cmd.Dir = c.Dir
		cmd.Env = withBlitzOnPath(t, c.Project)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code {
			t.Fatalf("%v, want %d:\n%s", cmd.ProcessState, code, out)
		}
	}
	run(0, 1, reviewed(finding("Jenkinsfile", 1, "high", nil))[0])
	contains(t, c.Read("blitz-artifacts/review.sarif"), "blitz/high")
	c.Write("blitz-artifacts/task.txt", shellTask)
	run(1, 0, shell("echo a > a.txt").After(shellTask))
	blitztest.Equal(t, "cases", cases(t, c.Read("blitz-artifacts/junit.xml")), "turn 1=ok")
	run(2, 0)
	c.forge.Do(func() { blitztest.Equal(t, "requests", len(c.forge.Threads), 1) })
	blitztest.Equal(t, "the change", c.changed(c.forge.Threads[0].Branch), "A\ta.txt")
}
