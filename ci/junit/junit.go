// Package junit writes a run's results as JUnit XML, which most CI systems show.
//
// Each turn is a test case, and so is each verify command of a turn. A run that
// failed always has a failing case. Any text gives valid XML.
package junit

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/streamio"
)

type counts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type document struct {
	XMLName xml.Name `xml:"testsuites"`
	counts
	Suite suite `xml:"testsuite"`
}

type suite struct {
	counts
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    string   `xml:"time,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Answer  string   `xml:"system-out,omitempty"`
	Denials string   `xml:"system-err,omitempty"`
}

type problem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Report describes a run's results. The name, which may be empty, tells its
// cases from those of other runs. Failed is why the run as a whole failed, or nil.
func Report(name string, results []*streamio.Result, failed error) []byte {
	s := suite{counts: counts{Name: strings.TrimSuffix("blitz."+name, ".")}}
	var milliseconds int64
	sessionID := ""
	cost := "unknown"
	for i, result := range results {
		turn := cmp.Or(result.ID, fmt.Sprint("turn ", i+1))
		s.add(caseOf(turn, result))
		for _, v := range result.Verified {
			c := testCase{Name: turn + ": " + v.Command, Time: seconds(0)}
			if v.ExitCode != 0 {
				c.Failure = &problem{string(streamio.VerifyFailed), fmt.Sprint("exit code ", v.ExitCode), v.Output}
			}
			s.add(c)
		}
		milliseconds += result.DurationMS
		sessionID = cmp.Or(result.SessionID, sessionID)
		cost = "unknown"
		if result.TotalCostUSD != nil {
			cost = fmt.Sprintf("%.6f", *result.TotalCostUSD)
		}
	}
	// Jenkins fails a build whose report has no case.
	if s.Tests == 0 || failed != nil && s.Failures+s.Errors == 0 {
		s.add(caseOf("run", streamio.NewResult(failed)))
	}
	s.Time = seconds(milliseconds)
	s.Properties = []property{{"session_id", sessionID}, {"cost_usd", cost}}
	// Only a type that XML cannot hold would fail. Characters that it cannot hold become U+FFFD.
	data, _ := xml.MarshalIndent(document{counts: s.counts, Suite: s}, "", "  ")
	return []byte(xml.Header + string(data) + "\n")
}

func (s *suite) add(c testCase) {
	c.Class = s.Name
	s.Cases = append(s.Cases, c)
	s.Tests++
	if c.Failure != nil {
		s.Failures++
	} else if c.Error != nil {
		s.Errors++
	}
}

// caseOf calls it a failure when the work was judged and fell short, and an error when it was cut off.
func caseOf(name string, r *streamio.Result) testCase {
	c := testCase{Name: name, Time: seconds(r.DurationMS), Answer: cmp.Or(string(r.StructuredResult), r.Result)}
	for _, d := range r.Denials {
		c.Denials += fmt.Sprintf("Denied %s %s: %s\n", d.Tool, d.Detail, d.Reason)
	}
	// Jenkins and GitLab attach, and so publish, any file that the output names in this way.
	defuse := strings.NewReplacer("[[ATTACHMENT|", `[[ATTACHMENT\|`)
	c.Answer, c.Denials = defuse.Replace(c.Answer), defuse.Replace(c.Denials)
	message, _, _ := strings.Cut(r.Error, "\n")
	switch p := (&problem{string(r.Status), message, r.Error}); r.Status {
	case streamio.Success:
	case streamio.VerifyFailed, streamio.InvalidOutput, streamio.GoalUnmet, streamio.Incomplete:
		c.Failure = p
	default:
		c.Error = p
	}
	return c
}

func seconds(milliseconds int64) string { return fmt.Sprintf("%.3f", float64(milliseconds)/1000) }
