package batch_test

import (
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestATaskThatGainsAGoalRunsAgainAndIsHeldToIt(t *testing.T) {
	p, _ := project(t, `{"id":"a","prompt":"Go."}`, func(*modeltest.Request) modeltest.Reply { return modeltest.Say("IMPOSSIBLE: it rains") })
	p.Run(batch("-o", "r.jsonl")...).WantCode(0)
	p.Write("tasks.jsonl", `{"id":"a","prompt":"Go.","goal":"the road is dry"}`)
	p.Run(batch("-o", "r.jsonl")...).WantCode(1)
	bt.Equal(t, "status", parse(t, p.Read("r.jsonl"))[1].Status, streamio.GoalUnmet)
}

func TestATaskFallsBackToItsOwnOtherModel(t *testing.T) {
	tasks := `{"id":"a","prompt":"Go.","fallback_model":"anthropic/claude-haiku-5-5"}` + "\n" + `{"id":"b","prompt":"Go."}`
	p, _ := project(t, tasks, func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Model, "haiku") {
			return modeltest.Say("From the second.")
		}
		return modeltest.Reply{Status: 529}
	})
	p.Setenv("BLITZ_MAX_RETRIES", "0")
	results := parse(t, p.Run(batch("--jobs", "1")...).Stdout)
	bt.Equal(t, "answer", results[0].Result, "From the second.")
	bt.Equal(t, "the next task fails", results[1].IsError, true)
}

func TestATaskCannotSetWhatIsTheUsersAlone(t *testing.T) {
	p, _ := project(t, "", echo)
	for _, field := range []string{`"permission_mode":"bypass"`, `"allow":["shell"]`, `"allow_hosts":["a.test"]`, `"trust_project":true`, `"agent":"a"`} {
		p.Write("tasks.jsonl", `{"id":"a","prompt":"Go.",`+field+`}`)
		bt.Contains(t, p.Run(batch()...).WantCode(2).Stderr, "unknown field")
	}
}

func TestOtherInstructionsAnotherFolderOrAnEditedSchemaRunATaskAgain(t *testing.T) {
	p, server := project(t, `{"id":"a","prompt":"Go."}`, func(*modeltest.Request) modeltest.Reply { return modeltest.Say("{}") })
	p.Write("other/a.txt", "a\n")
	flags := []string{"-o", "r.jsonl"}
	wantOneRun := func(what string) {
		t.Helper()
		before := len(server.Requests())
		p.Run(batch(flags...)...).WantCode(0)
		p.Run(batch(flags...)...).WantCode(0)
		bt.Equal(t, "requests after "+what, len(server.Requests())-before, 1)
	}
	p.Write("answer.json", `{"type":"object"}`)
	for _, flag := range []string{"--json-schema=answer.json", "--dir=other", "--append-system-prompt=Be brief.", "--agent=explorer"} {
		flags = append(flags, flag)
		wantOneRun(flag)
	}
	p.Write("answer.json", `{"type":"object","maxProperties":3}`)
	wantOneRun("an edit of the schema")
}
