package local

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/streamio"
)

// Format writes the outcome as "text", "json", "sarif" or "codequality". In each
// of them a review that failed differs from one that found nothing.
func (o *Outcome) Format(format, version string) []byte {
	var value any = o
	switch format {
	case "text":
		return []byte(o.text())
	case "sarif":
		value = o.sarif(version)
	case "codequality":
		value = o.codeQuality()
	}
	data, _ := json.MarshalIndentWithOption(value, "", "  ", json.DisableHTMLEscape()) // It holds nothing that JSON cannot.
	return append(data, '\n')
}

// text starts each finding with path:line:, as compilers do, and indents all else that a model wrote.
func (o *Outcome) text() string {
	var out strings.Builder
	indented := func(margin, text string) {
		for line := range strings.Lines(strings.Trim(text, "\n")) {
			out.WriteString(margin + strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	for _, f := range o.Findings {
		fmt.Fprintf(&out, "%s:%d: %s: %s\n", prose.OneLine(f.Path), f.first, f.Severity, prose.OneLine(f.Title))
		indented("    ", f.body())
		if f.Suggestion != nil {
			out.WriteString("    Suggestion:\n")
			indented("        ", cmp.Or(*f.Suggestion, "(delete the lines)"))
		}
		out.WriteString("\n")
	}
	if len(o.Withheld) > 0 {
		fmt.Fprintf(&out, "Not reviewed, since the agent may not read them: %s\n", prose.OneLine(strings.Join(o.Withheld, ", ")))
	}
	if len(o.Unread) > 0 {
		fmt.Fprintf(&out, "Not reviewed, since the agent did not read them to their end: %s\n", prose.OneLine(strings.Join(o.Unread, ", ")))
	}
	switch {
	case o.Status != streamio.Success:
		fmt.Fprintf(&out, "The review did not finish (%s).\n", o.Status)
	case len(o.Files) == 0:
		fmt.Fprintf(&out, "There is no change to review against %s.\n", o.Base)
	default:
		fmt.Fprintf(&out, "The change against %s %s. Files: %d. Findings: %d.\n", o.Base, strings.ReplaceAll(o.Verdict, "_", " "), len(o.Files), len(o.Findings))
	}
	indented("    ", o.Summary)
	return out.String()
}

func (f Finding) body() string {
	if f.Removed {
		return fmt.Sprintf("(About the removed line %d.) %s", f.Line, f.Body)
	}
	return f.Body
}

// reported are the findings for a format that has no verdict, in which an empty list
// would say that the change is fine.
func (o *Outcome) reported() []Finding {
	if !o.Unexplained() {
		return o.Findings
	}
	whole := review.Finding{Path: o.Files[0], Line: 1, Severity: review.High, Title: "The change as a whole needs work", Body: o.Summary}
	return []Finding{{Finding: whole, Fingerprint: "blitz-needs-work", first: 1, last: 1}}
}

// object is a part of another program's format, which is only ever written.
type object = map[string]any

// sarif follows SARIF 2.1.0. It has a rule for each severity.
func (o *Outcome) sarif(version string) object {
	levels := []string{"note", "warning", "error", "error"}
	var rules []object
	for i, severity := range []review.Severity{review.Low, review.Medium, review.High, review.Critical} {
		about := object{"text": fmt.Sprintf("A finding of %s severity in a review by Blitz", severity)}
		rules = append(rules, object{
			"id": "blitz/" + severity, "shortDescription": about, "fullDescription": about, "help": about, "defaultConfiguration": object{"level": levels[i]},
		})
	}
	// In a message, brackets make a link and braces a placeholder.
	plain := strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	results := []object{}
	for _, f := range o.reported() {
		// A colon in the first segment would make it a scheme.
		file := object{"uri": strings.ReplaceAll((&url.URL{Path: f.Path}).EscapedPath(), ":", "%3A"), "uriBaseId": "%SRCROOT%"}
		lines := object{"startLine": f.first, "endLine": f.last}
		result := object{
			"ruleId": "blitz/" + f.Severity, "level": levels[f.Severity.Rank()], "message": object{"text": plain.Replace(prose.OneLine(f.Title) + "\n\n" + f.body())},
			"locations":           []object{{"physicalLocation": object{"artifactLocation": file, "region": lines}}},
			"partialFingerprints": object{"blitz/v1": f.Fingerprint},
		}
		if s := f.Suggestion; s != nil && !f.Removed && !strings.Contains(*s, "[masked") {
			// The region ends before its last newline, unless the lines are to go.
			replacement := object{"deletedRegion": lines, "insertedContent": object{"text": strings.TrimSuffix(*s, "\n")}}
			if *s == "" {
				replacement = object{"deletedRegion": object{"startLine": f.first, "endLine": f.last + 1, "endColumn": 1}}
			}
			result["fixes"] = []object{{"artifactChanges": []object{{"artifactLocation": file, "replacements": []object{replacement}}}}}
		}
		results = append(results, result)
	}
	notices := []object{}
	for _, path := range o.Withheld {
		notices = append(notices, object{"level": "warning", "message": object{"text": plain.Replace(path) + " was not reviewed, since the agent may not read it."}})
	}
	for _, path := range o.Unread {
		notices = append(notices, object{"level": "warning", "message": object{"text": plain.Replace(path) + " was not reviewed, since the agent did not read it to its end."}})
	}
	run := object{"tool": object{"driver": object{"name": "Blitz", "version": version, "rules": rules}}}
	if o.Status != streamio.Success {
		notices = append(notices, object{"level": "error", "message": object{"text": plain.Replace(o.Error)}})
	}
	// An empty list would say that there is nothing to find.
	if o.Status == streamio.Success || len(results) > 0 {
		run["results"] = results
	}
	run["invocations"] = []object{{"executionSuccessful": o.Status == streamio.Success, "toolExecutionNotifications": notices}}
	return object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{run}}
}

// codeQuality follows GitLab's Code Quality report, which can tell of a failure only as a finding.
func (o *Outcome) codeQuality() []object {
	issues := []object{}
	add := func(check, severity, description, fingerprint, path string, first, last int) {
		issues = append(issues, object{
			"check_name": "blitz/" + check, "severity": severity, "description": description, "fingerprint": fingerprint,
			"location": object{"path": path, "lines": object{"begin": first, "end": last}},
		})
	}
	if o.Status != streamio.Success {
		add("unfinished", "blocker", "The review did not finish: "+o.Error, "blitz-unfinished", ".", 1, 1)
	}
	for _, path := range o.Withheld {
		add("withheld", "info", "This file was not reviewed, since the agent may not read it.", "blitz-withheld-"+path, path, 1, 1)
	}
	for _, f := range o.reported() {
		severity := []string{"minor", "major", "critical", "blocker"}[f.Severity.Rank()]
		add(string(f.Severity), severity, prose.OneLine(f.Title)+": "+f.body(), f.Fingerprint, f.Path, f.first, f.last)
	}
	return issues
}
