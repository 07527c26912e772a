//go:build interop

package forge_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestInteropOneBatchOpensTwoHundredPullRequestsThoughItIsKilled(t *testing.T) {
	const (
		repositories = 200
		jobs         = 4
		capUSD       = 10.0
	)
	g := startGitea(t)
	var token struct{ SHA1 string }
	g.call("acme", "POST", "/users/acme/tokens", args{"name": "blitz", "scopes": []string{"write:repository"}}, &token)
	var tasks strings.Builder
	var makers sync.WaitGroup
	names := make(chan string)
	for range jobs {
		makers.Go(func() {
			for name := range names {
				g.call("acme", "POST", "/user/repos", args{"name": name, "private": true, "auto_init": true, "default_branch": "main"}, nil)
			}
		})
	}
	for i := range repositories {
		name := fmt.Sprint("service", i)
		names <- name
		line, _ := json.Marshal(args{
			"id": name, "repository": g.url + "/acme/" + name, "prompt": "echo $OWNER > OWNERS",
			"setup": "export OWNER=team-of-" + name, "verify": "test -s OWNERS", "publish": args{"title": "Name the owners"},
		})
		fmt.Fprintf(&tasks, "%s\n", line)
	}
	close(names)
	makers.Wait()

	model := modeltest.Serve(t, modeltest.Anthropic, obey)
	p := blitztest.New(t, blitztest.Files{"raise.jsonl": tasks.String()})
	p.Env = append(p.Env, model.Env()...)
	p.Env = append(p.Env, "GITEA_SERVER_URL="+g.url, "BLITZ_GITEA_TOKEN="+token.SHA1, "BLITZ_MODEL=anthropic/claude-sonnet-5-5")
	command := batchCommand("--jobs", fmt.Sprint(jobs), "--max-cost-usd", fmt.Sprint(capUSD), "--service-tier", "standard")
	clones := func() []string {
		found, _ := filepath.Glob(p.Path("r.patches/*.clone*"))
		return found
	}
	// The harness waits for no single event as long as this takes.
	runUntil := func(results int) *blitztest.Live {
		live := p.Start(command...)
		for ended := 1; ended <= results; ended++ {
			g.await("a result", func() bool {
				text, _ := os.ReadFile(p.Path("r.jsonl"))
				return strings.Count(string(text), "\n") >= ended
			})
			if n := len(clones()); n > 2*jobs {
				t.Fatalf("%d clones have piled up", n)
			}
		}
		return live
	}
	began := time.Now()
	killed := runUntil(repositories / 2)
	killed.Signal(os.Kill)
	killed.Wait()
	runUntil(repositories).Wait().WantCode(0)
	t.Logf("%d model calls in %v", len(model.Requests()), time.Since(began))

	for line := range strings.Lines(p.Read("r.jsonl")) {
		var result streamio.Result
		json.Unmarshal([]byte(line), &result)
		blitztest.Equal(t, result.ID+"'s pull request", result.PullRequestURL, g.url+"/acme/"+result.ID+"/pulls/1")
	}
	wantOnePull := func(name, title, owners string) {
		var pulls []struct{ Title string }
		g.call("acme", "GET", "/repos/acme/"+name+"/pulls?state=all", nil, &pulls)
		blitztest.Equal(t, name+"'s pull requests", pulls, []struct{ Title string }{{title}})
		var pull struct{ Head struct{ Ref string } }
		g.call("acme", "GET", "/repos/acme/"+name+"/pulls/1", nil, &pull)
		var file struct{ Content []byte }
		g.call("acme", "GET", "/repos/acme/"+name+"/contents/OWNERS?ref="+pull.Head.Ref, nil, &file)
		blitztest.Equal(t, name+"'s file", string(file.Content), owners)
	}
	for i := range repositories {
		name := fmt.Sprint("service", i)
		wantOnePull(name, "Name the owners", "team-of-"+name+"\n")
	}
	blitztest.Equal(t, "clones", len(clones()), 0)
	// Only the turns that the kill cut short are paid for twice.
	if calls := len(model.Requests()); calls > 2*(repositories+jobs) {
		t.Errorf("the model was called %d times", calls)
	}
	var recorded float64
	fmt.Sscanf(p.Read("r.jsonl.spend"), "spent_usd %f", &recorded)
	if billed := float64(10*model.Ledger().Output) / 1e6; recorded < billed || recorded > capUSD {
		t.Errorf("$%v is on record for both runs, and the output alone cost $%v", recorded, billed)
	}

	first, rest, _ := strings.Cut(tasks.String(), "\n")
	p.Write("raise.jsonl", strings.NewReplacer("team-of", "guild-of", "Name the owners", "Name the guild").Replace(first)+"\n"+rest)
	contains(t, p.Run(command...).WantCode(0).Stderr, "1 succeeded, 0 failed, 0 not started, 199 skipped")
	wantOnePull("service0", "Name the guild", "guild-of-service0\n")
}
