package scale_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// project is a copy of this folder, with blitz on the path.
func project(t *testing.T) *bt.Project {
	t.Parallel()
	p := bt.New(t, nil)
	if err := os.CopyFS(p.Dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	p.Setenv("BLITZ_MODEL", "script/replies.jsonl")
	p.Setenv("PATH", filepath.Dir(bt.Binary(t))+":"+p.Env.Get("PATH"))
	return p
}

// runFrom runs the part of a file that a pattern picks, as shell text.
func runFrom(t *testing.T, p *bt.Project, file, pattern string, variables ...string) string {
	t.Helper()
	script := regexp.MustCompile(pattern).FindStringSubmatch(p.Read(file))[1]
	cmd := p.Command()
	cmd.Path = "/bin/sh"
	cmd.Env = append(cmd.Env, variables...)
	cmd.Args = []string{"sh", "-c", regexp.MustCompile(`\n(\s*#.*\n)?\s*- `).ReplaceAllString(script, " ")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", file, err, out)
	}
	return string(out)
}

func wantEachTaskOnce(t *testing.T, p *bt.Project) {
	t.Helper()
	files, _ := filepath.Glob(p.Path("results/*.jsonl"))
	results := ""
	for _, file := range files {
		results += p.Read(file)
	}
	for _, id := range regexp.MustCompile(`"id":"\w+"`).FindAllString(p.Read("tasks.jsonl"), -1) {
		if strings.Count(results, id) != 1 {
			t.Errorf("%s is not in the results once:\n%s", id, results)
		}
	}
}

func TestEachPipelinesShardsCoverTheTasks(t *testing.T) {
	for file, pattern := range map[string]string{
		"kubernetes/job.yaml": `(shard=.*\n.*)`, "github/batch.yml": `run: (.*)`, "gitlab/batch.gitlab-ci.yml": `- (blitz .*)`,
	} {
		t.Run(file, func(t *testing.T) {
			p := project(t)
			for i := range 3 {
				runFrom(t, p, file, pattern, fmt.Sprint("JOB_COMPLETION_INDEX=", i), "RESULTS=results",
					fmt.Sprint("SHARD=", i+1, "/3"), fmt.Sprint("CI_NODE_INDEX=", i+1), "CI_NODE_TOTAL=3")
			}
			wantEachTaskOnce(t, p)
		})
	}
}

func TestTheCronJobAndTheTimerRunTheWorker(t *testing.T) {
	p := project(t)
	bt.Contains(t, runFrom(t, p, "kubernetes/cronjob.yaml", `(?s)- (blitz\n.*hash=\w+)`), "run 1: success")
	p.Run("workers", "enable", "stale-docs").WantCode(0)
	runFrom(t, p, "systemd/blitz-workers.service", `ExecStart=/usr/local/bin/(.*)`)
}
