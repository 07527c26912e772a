package dialog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// An asker puts questions to the user and returns an answer to each.
type asker interface {
	Ask(ctx context.Context, questions ...*streamio.Question) ([][]string, error)
}

const askSchema = `{"type":"object","properties":{"question":{"type":"string"},` +
	`"options":{"type":"array","items":{"type":"string"}},"multi_select":{"type":"boolean"},` +
	`"questions":{"type":"array","description":"Several at once","items":{"type":"object","properties":{"question":{"type":"string"},` +
	`"options":{"type":"array","items":{"type":"string"}},"multi_select":{"type":"boolean"}},"required":["question"]}}}}`

type question struct {
	Question    string   `json:"question"`
	Options     []string `json:"options"`
	MultiSelect bool     `json:"multi_select"`
}

type askArgs struct {
	question
	Questions []question `json:"questions"`
}

// ask returns the tool that asks the user.
func ask(user asker) tool.Tool {
	const description = "Ask the user, when you cannot go on without their decision."
	aliases := tool.Aliases{Names: []string{"ask_user", "ask_followup_question"}, Comments: []string{"header"}}
	return tool.New("ask_user_question", description, askSchema, func(args askArgs) (*tool.Action, error) {
		var questions []*streamio.Question
		for _, q := range append([]question{args.question}, args.Questions...) {
			if q.Question != "" {
				questions = append(questions, &streamio.Question{Question: q.Question, Options: q.Options, MultiSelect: q.MultiSelect})
			}
		}
		if len(questions) == 0 {
			return nil, errors.New("give a question")
		}
		return &tool.Action{Detail: questions[0].Question, Run: func(ctx context.Context) (tool.Result, error) {
			answers, err := user.Ask(ctx, questions...)
			if unanswered(err) {
				return tool.Result{}, fmt.Errorf("%w; choose the safest reasonable way yourself, and say what you assumed", err)
			}
			var output strings.Builder
			for i, answer := range answers {
				fmt.Fprintf(&output, "%s\nAnswer: %s\n", questions[i].Question, strings.Join(answer, "; "))
			}
			return tool.Result{Output: output.String()}, err
		}}, nil
	}).WithAliases(aliases)
}

func unanswered(err error) bool {
	return errors.Is(err, request.ErrNobody) || errors.Is(err, request.ErrTimeout)
}
