// Package ladder_test follows a turn from one model to the next.
package ladder_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	cheap  = "anthropic/claude-haiku-4-5"
	strong = "anthropic/claude-sonnet-4-5"
	check  = "grep right answer.txt || { echo 'want right'; false; }"
)

// A world has two models, each with its own replies, the last of which it repeats.
type world struct {
	*bt.Project
	mu       sync.Mutex
	requests map[string][]*modeltest.Request
}

func newWorld(t *testing.T, ofCheap, ofStrong []modeltest.Reply) *world {
	t.Parallel()
	w := &world{Project: bt.New(t, bt.Files{"answer.txt": "none\n"}), requests: map[string][]*modeltest.Request{}}
	w.Commit()
	replies := map[string][]modeltest.Reply{cheap: ofCheap, strong: ofStrong}
	server := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		w.mu.Lock()
		defer w.mu.Unlock()
		name := "anthropic/" + r.Model
		own := replies[name]
		reply := own[min(len(w.requests[name]), len(own)-1)]
		w.requests[name] = append(w.requests[name], r)
		return reply
	})
	w.Env = append(w.Env, server.Env()...)
	w.Setenv("BLITZ_MODEL", cheap)
	return w
}

func (w *world) asked(name string) []*modeltest.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.requests[name]
}

func climbing(more ...string) []string {
	return append([]string{"--permission-mode", "accept-edits", "--allow", "shell(*)", "--escalate-to", strong}, more...)
}

func shell(command string) modeltest.Reply {
	return modeltest.Use("run_shell_command", bt.Args{"command": command})
}

func giveUp() modeltest.Reply { return modeltest.Use("give_up", bt.Args{"reason": "Too hard."}) }

func say(text string) modeltest.Reply { return modeltest.Reply{Text: text} }

func outcomes(result *streamio.Result) (all []string) {
	for _, rung := range result.Rungs {
		all = append(all, rung.Model+" "+string(rung.Status))
	}
	return all
}

func TestTheNextModelStartsFromTheOriginalFilesAndTheAttemptIsKept(t *testing.T) {
	w := newWorld(t,
		[]modeltest.Reply{shell("echo wrong > answer.txt; echo junk > extra.txt"), say("My secret reasoning.")},
		[]modeltest.Reply{shell("cat *.txt; echo right > answer.txt"), say("Done.")})
	w.Write("mine.txt", "the user's own\n")
	patch := w.Home + "/work.patch"
	out := w.Exec(climbing("--verify", check, "--patch", patch, "Find the answer.")...)
	result := out.Want(streamio.Success)

	bt.Equal(t, "rungs", outcomes(result), []string{cheap + " verify_failed", strong + " success"})
	bt.Equal(t, "files", result.FilesChanged, []string{"answer.txt"})
	bt.Equal(t, "what the next model found", out.ToolOutputs()[1], "none\nthe user's own\n")
	first := string(w.asked(strong)[0].Body)
	bt.Contains(t, first, "Find the answer.", "want right", "extra.txt")
	bt.Lacks(t, first, "My secret reasoning.", "echo junk")
	bt.Lacks(t, w.Read(patch), "junk", "wrong")
	if sum := *result.Rungs[0].CostUSD + *result.Rungs[1].CostUSD; *result.Rungs[0].CostUSD == 0 || math.Abs(sum-*result.CostUSD) > 1e-9 {
		t.Errorf("the rungs cost %v, and the turn %v", sum, *result.CostUSD)
	}

	w.Git("checkout", "answer.txt")
	w.Git("apply", result.Rungs[0].Patch)
	bt.Equal(t, "the kept attempt", w.Read("answer.txt")+w.Read("extra.txt"), "wrong\njunk\n")
}

func TestTheNextPromptStartsAtTheBottomAndUndoCoversAllRungs(t *testing.T) {
	w := newWorld(t,
		[]modeltest.Reply{shell("echo wrong > answer.txt"), giveUp(), say("It is right.")},
		[]modeltest.Reply{shell("echo right > answer.txt"), say("Done.")})
	live := w.Drive(climbing()...)
	live.Send(&streamio.User{Text: "Find the answer."})
	bt.Equal(t, "rungs", outcomes(bt.Next[*streamio.Result](live)), []string{cheap + " incomplete", strong + " success"})
	live.Send(&streamio.User{Text: "What is it?"})
	bt.Equal(t, "rungs", outcomes(bt.Next[*streamio.Result](live)), []string{cheap + " success"})
	live.Send(&streamio.Command{Name: "undo"})
	live.Finish()
	bt.Equal(t, "the file", w.Read("answer.txt"), "none\n")
	bt.Contains(t, string(w.asked(cheap)[2].Body), "echo right")
}

func TestAFailureThatNoModelCouldMendEndsTheTurn(t *testing.T) {
	w := newWorld(t, []modeltest.Reply{{Status: 401}}, []modeltest.Reply{say("Done.")})
	result := w.Exec(climbing("Find the answer.")...).Want(streamio.Failed)
	bt.Equal(t, "rungs", outcomes(result), []string{cheap + " error"})
}

func TestAModelThatCannotBeHadStopsTheRunBeforeAnySpend(t *testing.T) {
	w := newWorld(t, []modeltest.Reply{say("Done.")}, nil)
	bt.Contains(t, w.Exec("--escalate-to", "openai/gpt-5", "Go.").Want(streamio.UsageError).Error, "openai/gpt-5", "OPENAI_API_KEY")
	bt.Contains(t, w.Exec("--escalate-to", "anthropic/unheard-of", "--max-cost-usd", "1", "Go.").Want(streamio.UsageError).Error, "price")
	bt.Equal(t, "requests", len(w.asked(cheap)), 0)
}

func endless(output int64) (replies []modeltest.Reply) {
	for i := range 200 {
		reply := modeltest.Use("read_file", bt.Args{"path": fmt.Sprint("part-", i)})
		reply.Usage = &streamio.Tokens{Input: 1000, Output: output}
		replies = append(replies, reply)
	}
	return replies
}

func TestAllRungsShareOneCap(t *testing.T) {
	w := newWorld(t, endless(1000), endless(1000))
	result := w.Exec(climbing("--max-cost-usd", "0.4", "Read.")...).Want(streamio.MaxCost)
	bt.Equal(t, "rungs", outcomes(result), []string{cheap + " max_cost", strong + " max_cost"})
	if first := *result.Rungs[0].CostUSD; first < 0.1 || first > 0.2 || *result.CostUSD < 0.3 || *result.CostUSD > 0.4 {
		t.Errorf("the first rung cost %v, and the turn %v", first, *result.CostUSD)
	}
}

func TestStepsAreSharedToo(t *testing.T) {
	w := newWorld(t, endless(10), endless(10))
	w.Exec(climbing("--max-turns", "7", "Read.")...).Want(streamio.MaxTurns)
	bt.Equal(t, "steps", []int{len(w.asked(cheap)), len(w.asked(strong))}, []int{3, 4})
}

func TestAKilledRunResumesOnItsRung(t *testing.T) {
	w := newWorld(t,
		[]modeltest.Reply{shell("echo wrong > answer.txt"), giveUp()},
		[]modeltest.Reply{shell("echo right > answer.txt; sleep 600"), say("Done.")})
	live := w.Drive(climbing("--verify", check)...)
	live.Send(&streamio.User{Text: "Find the answer."})
	live.Until("the second model has written", func() bool {
		text, _ := os.ReadFile(w.Path("answer.txt"))
		return string(text) == "right\n"
	})
	live.Signal(syscall.SIGKILL)
	live.Wait()

	result := w.Exec("--continue").Want(streamio.Success)
	bt.Equal(t, "rungs", outcomes(result), []string{cheap + " incomplete", strong + " success"})
	bt.Equal(t, "steps", []int{len(w.asked(cheap)), len(w.asked(strong))}, []int{2, 2})
	bt.Lacks(t, string(w.asked(strong)[1].Body), "echo wrong")
}

func TestALastRungWithNoWorkLeavesTheEarlierAttempt(t *testing.T) {
	w := newWorld(t, []modeltest.Reply{shell("echo half > answer.txt; touch new.txt"), giveUp()}, []modeltest.Reply{giveUp()})
	result := w.Exec(climbing("--no-session-persistence", "Find the answer.")...).Want(streamio.Incomplete)
	bt.Equal(t, "files", result.FilesChanged, []string{"answer.txt", "new.txt"})
	bt.Equal(t, "the file", w.Read("answer.txt"), "half\n")
}

func TestWhatTheUserDidDuringAnAttemptIsKept(t *testing.T) {
	ask := modeltest.Use("ask_user_question", bt.Args{"question": "Well?"})
	w := newWorld(t, []modeltest.Reply{shell("echo wrong > answer.txt"), ask, giveUp()}, []modeltest.Reply{say("Done.")})
	live := w.Drive(climbing()...)
	live.Send(&streamio.User{Text: "Find the answer."})
	question := bt.Next[*streamio.Question](live)
	w.Write("answer.txt", "wrong\nand my line\n")
	live.Send(&streamio.User{Text: "Use metric units.", Steer: true}, &streamio.Answer{ID: question.ID, Answer: []string{"Go on."}})
	bt.Next[*streamio.Result](live)
	bt.Contains(t, live.Finish().Notices(), "goes on from the files as they are")
	bt.Equal(t, "the file", w.Read("answer.txt"), "wrong\nand my line\n")
	bt.Contains(t, string(w.asked(strong)[0].Body), "Use metric units.", "still in the files")
}

func TestAFailedAttemptsCommandsDoNotWriteOn(t *testing.T) {
	writer := modeltest.Use("run_shell_command", bt.Args{"command": "while :; do echo wrong > answer.txt; sleep 0.01; done", "background": true})
	w := newWorld(t,
		[]modeltest.Reply{writer, shell("until grep -q wrong answer.txt; do sleep 0.01; done"), giveUp()},
		[]modeltest.Reply{shell("sleep 0.1; cat answer.txt"), say("Done.")})
	outputs := w.Exec(climbing("Find the answer.")...).ToolOutputs()
	bt.Equal(t, "what the next model found", outputs[len(outputs)-1], "none\n")
}

func TestTheNextModelHearsTheGoalAndTheBoundsAgain(t *testing.T) {
	w := newWorld(t, []modeltest.Reply{giveUp()}, []modeltest.Reply{giveUp()})
	w.Write(".blitz/commands/look.md", "---\nallowed-tools: [read_file]\n---\nLook.")
	w.Exec(climbing("--goal", "the moon is found", "/look")...).Want(streamio.Incomplete)
	for _, name := range []string{cheap, strong} {
		body := string(w.asked(name)[0].Body)
		bt.Equal(t, name, []int{strings.Count(body, "the moon is found"), strings.Count(body, "only these tools are allowed")}, []int{1, 1})
	}
}

func TestTheExplorerUsesTheSmallModel(t *testing.T) {
	explore := modeltest.Use("invoke_agent", bt.Args{"agent": "explorer", "prompt": "Find it."})
	w := newWorld(t, []modeltest.Reply{say("It is here.")}, []modeltest.Reply{explore, say("Done.")})
	w.Settings(fmt.Sprintf("small_model = %q", cheap))
	w.Exec("--model", strong, "Where is it?").Want(streamio.Success)
	bt.Equal(t, "steps", []int{len(w.asked(cheap)), len(w.asked(strong))}, []int{1, 2})
}

func TestABatchsTaskClimbsInItsWorktree(t *testing.T) {
	w := newWorld(t,
		[]modeltest.Reply{shell("echo wrong > answer.txt; touch extra.txt"), giveUp()},
		[]modeltest.Reply{shell("echo right > answer.txt"), say("Done.")})
	tasks := w.Write(w.Home+"/tasks.jsonl", fmt.Sprintf(`{"id":"a","prompt":"Find the answer.","escalate_to":[%q]}`, strong))
	results := w.Home + "/results.jsonl"
	w.Run("batch", tasks, "--output", results, "--permission-mode", "accept-edits", "--allow", "shell(*)").WantCode(0)
	var result streamio.Result
	if err := json.Unmarshal([]byte(w.Read(results)), &result); err != nil {
		t.Fatal(err)
	}
	bt.Equal(t, "rungs", outcomes(&result), []string{cheap + " incomplete", strong + " success"})
	bt.Contains(t, w.Read(result.Patch), "+right")
	bt.Lacks(t, w.Read(result.Patch), "extra.txt")
	bt.Contains(t, w.Read(result.Rungs[0].Patch), "+wrong")
}

func TestAStoppedTurnResumesAsIfItHadNotStopped(t *testing.T) {
	wrong := shell("echo wrong > answer.txt; touch junk.txt")
	stall := modeltest.Reply{Text: "Well.", Fault: modeltest.Stall}
	right := []modeltest.Reply{shell("echo right > answer.txt"), say("Done.")}
	for name, c := range map[string]struct {
		cheap, strong []modeltest.Reply
		stopAt        int
	}{
		"on the first rung":           {[]modeltest.Reply{wrong, stall, giveUp()}, right, 2},
		"before the second has begun": {[]modeltest.Reply{wrong, giveUp()}, []modeltest.Reply{stall, right[0], right[1]}, 3},
		"after the second has worked": {[]modeltest.Reply{wrong, giveUp()}, []modeltest.Reply{right[0], stall, right[1]}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.cheap, c.strong)
			live := w.Drive(climbing()...)
			live.Send(&streamio.User{Text: "Find the answer."})
			live.Until("a model stalls", func() bool { return len(w.asked(cheap))+len(w.asked(strong)) == c.stopAt })
			live.Signal(syscall.SIGTERM)
			live.Wait()

			result := w.Exec(climbing("--continue")...).Want(streamio.Success)
			bt.Equal(t, "rungs", outcomes(result), []string{cheap + " incomplete", strong + " success"})
			bt.Equal(t, "files", result.FilesChanged, []string{"answer.txt"})
			bt.Equal(t, "the workspace", strings.TrimSpace(w.Git("status", "--short")), "M answer.txt")
		})
	}
}
