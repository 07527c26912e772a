//go:build interop

package drivers_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestInteropTheExampleDriversRun(t *testing.T) {
	examples := filepath.Join(blitztest.Root(t), "examples", "drivers")
	for _, name := range []string{"driver.py", "driver.mjs", "driver.sh"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, nil)
			cmd := exec.Command(filepath.Join(examples, name), "--model", "script/"+filepath.Join(examples, "replies.jsonl"))
			cmd.Dir = p.Dir
			cmd.Env = p.Env.With("PATH", filepath.Dir(blitztest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
			output, err := cmd.CombinedOutput()
			if want := "once: write_file hello.txt\nI added hello.txt.\nfiles: hello.txt\n"; err != nil || string(output) != want || p.Read("hello.txt") != "hello\n" {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
}

// The page's commands generate the types, and its driver must pass the type checker.
func TestInteropTheDriverOfTheDocsRunsOnGeneratedTypes(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	page := p.Read(filepath.Join(blitztest.Root(t), "docs", "driving.md"))
	block := func(language string) string {
		_, rest, _ := strings.Cut(page, "```"+language+"\n")
		code, _, _ := strings.Cut(rest, "```")
		return code
	}
	path := filepath.Dir(blitztest.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	shell := func(environment []string, script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = p.Dir
		cmd.Env = append(environment, "PATH="+path)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	p.Write("package.json", `{"type": "module"}`)
	p.Write("driver.ts", block("ts"))
	shell(os.Environ(), "npm install --silent --ignore-scripts json-schema-to-typescript@18.2.0 typescript@7.1.2 @types/node@20\n"+
		block("sh")+"npx tsc --strict --module nodenext --types node driver.ts")
	p.Script(blitztest.Write("hello.txt", "hello\n"), blitztest.Call("ask_user_question", blitztest.Args{"question": "More?"}), blitztest.Say("Added."))
	blitztest.Equal(t, "output", shell(p.Env, "node driver.js"), "success Added.\n")
	blitztest.Equal(t, "hello.txt", p.Read("hello.txt"), "hello\n")
}

// The command host is the importing program itself, started again.
func TestInteropAModuleOutsideTheRepositoryRunsASession(t *testing.T) {
	root := blitztest.Root(t)
	module := blitztest.New(t, blitztest.Files{
		"go.mod": "module outside\n\ngo 1.26\n\nrequire github.com/blitz-runner/blitz v0.0.0\n\nreplace github.com/blitz-runner/blitz => " + root + "\n",
		"main.go": `package main

import (
	"context"
	"fmt"
	"os"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

func main() {
	dir, _ := os.Getwd()
	config := runner.Config{Dir: dir, Env: os.Environ(), Allow: []string{"shell(touch *)"}}
	result := runner.Exec(context.Background(), config, &streamio.User{Text: "Go."}, nil)
	fmt.Print(result.Status, result.FilesChanged, result.Error)
}
`})
	module.Write("go.sum", module.Read(filepath.Join(root, "go.sum")))
	build := exec.Command("go", "build", "-mod=mod", "-o", "outside")
	build.Dir = module.Dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("touch made"), blitztest.Say("Done."))
	run := exec.Command(module.Path("outside"))
	run.Dir = p.Dir
	run.Env = p.Env
	if output, err := run.CombinedOutput(); err != nil || string(output) != "success[made]" {
		t.Errorf("%v: %s", err, output)
	}
}
