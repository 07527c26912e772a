package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/ci/junit"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// errKilled is what a report says until its run has ended.
var errKilled = errors.New("the run has not ended, or was killed before it could report")

// junitFlag reports a run as JUnit XML.
type junitFlag struct {
	JUnit string `group:"Input and output" name:"junit" placeholder:"FILE" help:"Write the results as JUnit XML, however the run ends."`

	results []*streamio.Result
}

// withReport writes the report before and after a run, whose sink comes from collectResults.
func (f *junitFlag) withReport(p *process, name string, run func(*process) error) error {
	if f.JUnit == "" {
		return run(p)
	}
	file, err := p.openReport("--junit", f.JUnit, junit.Report(name, nil, errKilled))
	if err != nil {
		return err
	}
	if err = run(p); errors.Is(err, exitStatus(0)) {
		err = nil
	}
	var failed error
	if err != nil { // Unlike a result, it has passed no masker.
		result := streamio.NewResult(err)
		failed = streamio.Fail(result.Status, "%s", secret.NewMasker(p.env, nil).Mask(result.Error))
	}
	if unwritten := file.write(junit.Report(name, f.results, failed)); unwritten != nil {
		fmt.Fprintln(p.stderr, "blitz:", textout.Line(unwritten.Error()))
		if err == nil {
			return exitStatus(1)
		}
	}
	return err
}

func (f *junitFlag) collectResults(sink streamio.Sink) streamio.Sink {
	if f.JUnit == "" {
		return sink
	}
	return streamio.SinkFunc(func(event streamio.Event) error {
		if result, ok := event.(*streamio.Result); ok {
			f.results = append(f.results, result)
		}
		return sink.Send(event)
	})
}

// reportBadFlags owes the report to a run whose other flags could not be parsed.
func reportBadFlags(p *process, args []string, err error) error {
	var f junitFlag
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if value, joined := strings.CutPrefix(args[i], "--junit="); joined {
			f.JUnit = value
		} else if args[i] == "--junit" && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			f.JUnit = args[i+1]
		}
	}
	if args[0] != "exec" {
		return err
	}
	return f.withReport(p, "", func(*process) error { return err })
}
