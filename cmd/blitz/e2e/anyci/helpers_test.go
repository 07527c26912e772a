// Package anyci_test runs review, publish, init and exec --junit through the real binary.
package anyci_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

type (
	files = blitztest.Files
	args  = blitztest.Args
)

var (
	contains = blitztest.Contains
	lacks    = blitztest.Lacks
	say      = blitztest.Say
	shell    = blitztest.Shell
)

// awkward is text that no format may let out of its place.
const awkward = "a <b> & \"c\" ]]> \x00\x1b[31m \uffff {0} [x](1) é😀\n::error::x ##[error]y\r\n[[ATTACHMENT|notes.txt]]"

const secretValue = "s3cr3t-value-0123456789abcdef"

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

// onBranch is a repository whose branch feature has changed line 2 of sum.txt.
func onBranch(t testing.TB) *blitztest.Project {
	p := blitztest.New(t, files{"sum.txt": "one\ntwo\nthree\nfour\n", "old.txt": "old\n", ".gitignore": "*.log\n"})
	p.Commit()
	p.Git("checkout", "--quiet", "-b", "feature")
	p.Write("sum.txt", "one\nTWO\nthree\n")
	p.Commit()
	return p
}

func finding(path string, line int, severity string, more args) args {
	f := args{"path": path, "line": line, "severity": severity, "title": "Wrong case", "body": "It breaks."}
	for name, value := range more {
		f[name] = value
	}
	return f
}

func report(findings ...args) args {
	return args{"verdict": "needs_work", "summary": "The sum is off.", "findings": append([]args{}, findings...)}
}

func reviewed(findings ...args) []blitztest.Reply {
	return []blitztest.Reply{blitztest.Call("submit_review", report(findings...)), say("Reviewed.")}
}

// overheard serves a review with no findings, for a test of what the model is sent.
func overheard(t testing.TB, p *blitztest.Project, first ...modeltest.Reply) *modeltest.Server {
	model := modeltest.New(t, modeltest.Anthropic, append(first, modeltest.Use("submit_review", map[string]any(report())), modeltest.Say("Reviewed."))...)
	p.Env = slices.Concat(p.Env, model.Env())
	return model
}
