package loop

import (
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// reopen returns the calls that an earlier run left for this one.
func (t *Turn) reopen() ([]*model.Call, error) {
	var calls []*model.Call
	for _, open := range t.Agent.Log.State().Open {
		if open.Result != nil {
			continue
		}
		if !open.Started || len(open.Requests) > 0 {
			calls = append(calls, open.Call)
		} else if err := closeCall(t.Agent.Log, open); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// CloseCalls gives a result to each call that an earlier run left open, so that
// the conversation can take another direction.
func CloseCalls(log *transcript.Log) error {
	for _, open := range log.State().Open {
		if open.Result == nil {
			if err := closeCall(log, open); err != nil {
				return err
			}
		}
	}
	return nil
}

func closeCall(log *transcript.Log, open transcript.OpenCall) error {
	output := "Not run: the session stopped before this call."
	if open.Started && len(open.Requests) == 0 {
		output = "The session stopped during this call, so its outcome is unknown. It was not run again; check what it did before you repeat it."
	}
	return log.Result(open.Call, model.Result{Output: output, IsError: true})
}
