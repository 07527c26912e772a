package bulk_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// A change is the files before and after, and the 50 places that a review finds fault with.
type change struct {
	before, after bt.Files
	findings      []bt.Args
	// page is a file whose diff the agent reads 20 pages of.
	page string
}

func (c *change) fault(path string, line int) {
	c.findings = append(c.findings, bt.Args{"path": path, "line": line, "severity": "low", "title": "Wrong", "body": prose(line, 10)})
}

// manyFiles edits 2,400 files, adds 300, and moves 300 with an edit.
func manyFiles() *change {
	c := &change{before: bt.Files{}, after: bt.Files{}, page: "src/p149/f2999.go"}
	for i := range 3000 {
		path := fmt.Sprintf("src/p%03d/f%d.go", i/20, i)
		text := prose(i, 150)
		switch i % 10 {
		case 1:
		case 2:
			c.before[path+".old"] = text
			c.after[path+".old"] = forgetest.Deleted
		default:
			c.before[path] = text
		}
		c.after[path] = prose(-i-1, 4) + text
		if i%60 == 0 {
			c.fault(path, 2)
		}
	}
	return c
}

// largeDiff rewrites a file of 400,000 lines, which makes a diff of about 40 MB.
func largeDiff() *change {
	c := &change{before: bt.Files{"data.txt": prose(1, 400_000)}, after: bt.Files{"data.txt": prose(2, 400_000)}, page: "data.txt"}
	for i := range 50 {
		c.fault("data.txt", 8000*i+5)
	}
	return c
}

func eachChange(b *testing.B, run func(*testing.B, *change)) {
	b.Run("3000-files", func(b *testing.B) { run(b, manyFiles()) })
	b.Run("40-MB-diff", func(b *testing.B) { run(b, largeDiff()) })
}

func (c *change) review(p *bt.Project) string {
	var replies []bt.Reply
	for i := range 20 {
		replies = append(replies, bt.Call("read_diff", bt.Args{"path": c.page, "offset": i * 1000}))
	}
	report := bt.Args{"verdict": "needs_work", "summary": "It is off.", "findings": c.findings}
	return p.Script(append(replies, bt.Call("submit_review", report), bt.Say("Reviewed."))...)
}

// clone is a checkout of main, and a forge whose branch feature has the change.
func (c *change) clone(b *testing.B, kind forgetest.Kind) (*bt.Project, *forgetest.Forge, *forgetest.Thread) {
	p := bt.New(b, nil)
	forge := forgetest.New(b, kind, c.before)
	p.Git("clone", "--quiet", "--depth=1", "file://"+forge.Path(), ".")
	return p, forge, forge.Pull(forgetest.Writer, "feature", c.after)
}

// BenchmarkForgeJob reviews a pull request that has 1,000 comments. The time includes the fetch and the checkout.
func BenchmarkForgeJob(b *testing.B) {
	for _, kind := range []forgetest.Kind{forgetest.GitHub, forgetest.GitLab} {
		b.Run(string(kind), func(b *testing.B) {
			eachChange(b, func(b *testing.B, c *change) {
				for b.Loop() {
					p, forge, pull := c.clone(b, kind)
					for i := range 1000 {
						forge.Say(pull, forgetest.Stranger, prose(i, 1+i%80))
					}
					p.Env = slices.Concat(p.Env, forge.Pushed(pull, forgetest.Writer), []string{"RUNNER_TEMP=" + b.TempDir()})
					p.Setenv(forge.Option("model"), c.review(p))
					measure(b, p, forge.Command()...)
					forge.Do(func() {
						posted := 0
						for _, comment := range pull.Own() {
							posted += strings.Count(comment.Body, "**low**")
						}
						wantCount(b, "findings", posted, 50)
					})
				}
			})
		})
	}
}

func BenchmarkReview(b *testing.B) {
	eachChange(b, func(b *testing.B, c *change) {
		p, forge, _ := c.clone(b, forgetest.GitHub)
		p.Git("fetch", "--quiet", forge.Path(), "feature")
		p.Git("checkout", "--quiet", "FETCH_HEAD")
		c.review(p)
		for b.Loop() {
			wantCount(b, "findings", strings.Count(measure(b, p, "review", "--base", "main", "--format", "sarif").Stdout, "ruleId"), 50)
		}
	})
}

func BenchmarkPublish(b *testing.B) {
	publish := func(b *testing.B, c *change, flags ...string) {
		for b.Loop() {
			p, forge, _ := c.clone(b, forgetest.GitHub)
			p.Git("fetch", "--quiet", forge.Path(), "feature")
			patch := filepath.Join(p.Dir, ".git", "change")
			p.Git("diff", "--output="+patch, "HEAD", "FETCH_HEAD")
			p.Script(bt.Shell("git apply "+patch), bt.Say("Changed."))
			p.Exec("--allow", "shell(*)", "Change it.").Want(streamio.Success)
			p.Env = append(p.Env, "GITHUB_SERVER_URL="+forge.URL, "GITHUB_REPOSITORY="+forgetest.Repository, "GITHUB_TOKEN="+forge.Token)
			measure(b, p, append([]string{"publish", "--branch", "made", "--max-patch-bytes", "60000000"}, flags...)...)
			bt.Contains(b, forge.Git("rev-parse", "made^{tree}"), forge.Git("rev-parse", "feature^{tree}"))
			forge.Do(func() { b.ReportMetric(float64(len(forge.Calls)), "API-calls") })
		}
	}
	eachChange(b, func(b *testing.B, c *change) { publish(b, c) })
	b.Run("3000-files-signed", func(b *testing.B) { publish(b, manyFiles(), "--signed-commits") })
}
