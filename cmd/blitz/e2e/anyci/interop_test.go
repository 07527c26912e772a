//go:build interop

package anyci_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// program runs another project's program.
func program(t *testing.T, dir string, environ []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(blitztest.Need(t, command[0], "install it"), command[1:]...)
	cmd.Dir = dir
	cmd.Env = environ
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestInteropActionlintPassesOnWhatInitWrites(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Write("action.yml", p.Read(filepath.Join(blitztest.Root(t), "action.yml")))
	p.Commit()
	p.Run("init", "github", "--fork-reviews").WantCode(0)
	p.Write(".github/workflows/blitz-gitea.yml", p.Run("init", "gitea").WantCode(1).Stdout)
	// With a local action, actionlint checks the inputs too.
	for _, name := range []string{"blitz", "blitz-forks", "blitz-gitea"} {
		p.Write(".github/workflows/local-"+name+".yml", strings.ReplaceAll(p.Read(".github/workflows/"+name+".yml"), "OWNER/blitz@REF", "./"))
	}
	contains(t, program(t, p.Dir, nil, "actionlint", "-verbose"), "0 errors in 6 files")
}

func TestInteropSARIFMeetsItsSchema(t *testing.T) {
	// Microsoft's package carries the schema of the OASIS standard.
	dir := t.TempDir()
	program(t, dir, nil, "npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0")
	program(t, dir, nil, "tar", "xzf", "microsoft-jest-sarif-1.0.0-beta.0.tgz")
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(dir, "package/lib/schemas/sarif-2.1.0-rtm.5.json"))
	if err != nil {
		t.Fatal(err)
	}
	p := awkwardReview(t)
	p.Write(".env", "A=1\n")
	for flag, code := range map[string]int{"--max-turns=9": 0, "--max-turns=1": 3, "--base=missing": 2} {
		text := p.Run("review", "--format", "sarif", flag).WantCode(code).Stdout
		if err := schema.Validate(decode[any](t, text)); err != nil {
			t.Errorf("%s: %v", flag, err)
		}
		if schema.Validate(decode[any](t, strings.Replace(text, `"level"`, `"grade"`, 1))) == nil {
			t.Error("the schema takes anything")
		}
	}
}

func TestInteropJUnitParserReadsTheReport(t *testing.T) {
	dir := t.TempDir()
	program(t, dir, nil, "python3", "-m", "pip", "install", "--quiet", "--target", ".", "junitparser==5.0.3")
	p := blitztest.New(t, nil)
	p.Script(say(awkward), say(awkward), say(awkward), say(awkward), say(awkward))
	p.Run("exec", "--junit", "junit.xml", "--name", "nightly", "--verify", `printf '\377\0\033[0m<&]]>'; false`, "Work.").WantCode(1)
	const read = `import sys, junitparser
report = junitparser.JUnitXml.fromfile(sys.argv[1])
print(report.tests, report.failures, report.errors)
for suite in report:
    for case in suite:
        print(case.classname, case.is_passed, case.result[0].type, "<b> &" in (case.system_out or ""), "<&]]>" in case.result[0].text)`
	contains(t, program(t, dir, nil, "python3", "-c", read, p.Path("junit.xml")), "2 2 0\nblitz.nightly False verify_failed True", "blitz.nightly False verify_failed False True\n")
}

func TestInteropTheJenkinsfileRunsUnderGroovy(t *testing.T) {
	dir := t.TempDir()
	program(t, dir, nil, "mvn", "--quiet", "dependency:copy", "-Dartifact=org.codehaus.groovy:groovy:3.0.25", "-DoutputDirectory="+dir)
	imitation, err := filepath.Abs("testdata/jenkins.groovy")
	if err != nil {
		t.Fatal(err)
	}
	c := newClone(t, forgetest.GitHub, nil)
	c.Run("init", "jenkins").WantCode(0)
	if err := os.Rename(c.Path("Jenkinsfile"), filepath.Join(dir, "Jenkinsfile")); err != nil {
		t.Fatal(err)
	}
	c.Env = c.Env.Without("GITHUB_TOKEN").With("CREDENTIAL", forgetest.Token)
	build := func(task string, replies ...blitztest.Reply) string {
		c.Script(replies...)
		defer c.forge.Do(func() {})
		return program(t, c.Dir, withBlitzOnPath(t, c.Project), "java", "-Dtask="+task, "-cp", filepath.Join(dir, "groovy-3.0.25.jar"), "groovy.ui.GroovyMain", imitation, filepath.Join(dir, "Jenkinsfile"))
	}
	contains(t, build(shellTask, shell("echo a > a.txt").After(shellTask), say("Done.")), "Finished: SUCCESS")
	blitztest.Equal(t, "the change", c.changed(c.forge.Threads[0].Branch), "A\ta.txt")
	// The script has no second reply, so the run fails.
	contains(t, build("Add b.txt.", shell("echo b > b.txt")), "Finished: FAILURE")
	blitztest.Equal(t, "the draft", []any{c.forge.Threads[1].Draft, c.changed(c.forge.Threads[1].Branch)}, []any{true, "A\tb.txt"})

	c.Git("checkout", "--quiet", "old.txt")
	c.Git("rm", "--quiet", "old.txt")
	c.Git("commit", "--quiet", "-m", "Remove old.txt")
	c.Env = c.Env.With("CHANGE_ID", "1").With("CHANGE_TARGET", "main")
	out := build("Ignored.", reviewed(finding("old.txt", 1, "low", args{"removed": true}))...)
	contains(t, out, "old.txt:1: low:", "Files: 1.", "Finished: SUCCESS")
	lacks(t, out, "blitz exec")
}
