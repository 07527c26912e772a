package acp

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// A call is one that the client is being shown.
type call struct {
	*streamio.ToolCall
	// diffs are its changes, as far as they are known.
	diffs []sdk.ToolCallContent
}

// arguments are those of the built-in tools that an editor can make use of.
type arguments struct {
	Path, Command, Content, Plan string
	replacement
	Edits []replacement
	Line  int64 `json:"start_line"`
}

type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
}

func argumentsOf(c *streamio.ToolCall) (args arguments) {
	if kindOf(c.Name) != sdk.ToolKindOther {
		_ = json.Unmarshal(c.Args, &args) // What does not fit is not shown.
	}
	return args
}

func kindOf(tool string) sdk.ToolKind {
	switch tool {
	case "read_file":
		return sdk.ToolKindRead
	case "list_files", "glob", "grep":
		return sdk.ToolKindSearch
	case "write_file", "edit_file", "apply_patch", "notebook_edit":
		return sdk.ToolKindEdit
	case "delete_file":
		return sdk.ToolKindDelete
	case "run_shell_command":
		return sdk.ToolKindExecute
	case "web_fetch", "web_search":
		return sdk.ToolKindFetch
	case "exit_plan_mode":
		return sdk.ToolKindSwitchMode
	}
	return sdk.ToolKindOther
}

// titleOf is all that some editors show when they ask, so a command stands whole.
func titleOf(c *streamio.ToolCall, args arguments) string {
	title := cmp.Or(args.Command, strings.TrimSpace(c.Name+" "+cmp.Or(c.Detail, args.Path)))
	if c.Agent != "" {
		return c.Agent + ": " + title
	}
	return title
}

func (s *session) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

func (s *session) showCall(event *streamio.ToolCall) {
	c := &call{ToolCall: event}
	args := argumentsOf(event)
	s.latest[event.ParentID] = c
	if event.Name == "todo" { // It is shown as the plan.
		return
	}
	s.calls[event.ID] = c
	shown := &sdk.SessionUpdateToolCall{
		ToolCallId: sdk.ToolCallId(event.ID), Title: titleOf(event, args), Kind: kindOf(event.Name), Status: sdk.ToolCallStatusInProgress, RawInput: event.Args,
	}
	path := s.absolute(args.Path)
	if args.Path != "" {
		shown.Locations = []sdk.ToolCallLocation{{Path: path}}
		if args.Line > 0 {
			shown.Locations[0].Line = &args.Line
		}
	}
	switch event.Name {
	case "edit_file":
		if len(args.Edits) == 0 {
			args.Edits = []replacement{args.replacement}
		}
		for _, edit := range args.Edits {
			c.diffs = append(c.diffs, sdk.ToolDiffContent(path, edit.New, edit.Old))
		}
	case "write_file":
		c.diffs = []sdk.ToolCallContent{sdk.ToolDiffContent(path, args.Content)}
	}
	shown.Content = c.diffs
	s.show(sdk.SessionUpdate{ToolCall: shown})
}

func (s *session) showResult(result *streamio.ToolResult) {
	c := s.calls[result.ID]
	if c == nil {
		return
	}
	delete(s.calls, result.ID)
	status := sdk.ToolCallStatusCompleted
	content := c.diffs
	if result.IsError || result.ExitCode != nil && *result.ExitCode != 0 {
		status = sdk.ToolCallStatusFailed
		content = nil
	}
	content = append(content, sdk.ToolContent(sdk.TextBlock(fenced(result.Output))))
	s.show(sdk.UpdateToolCall(sdk.ToolCallId(result.ID), sdk.WithUpdateStatus(status), sdk.WithUpdateContent(content)))
}

// hunks turns a unified diff into the old and the new text of each place that changes.
func (s *session) hunks(diff string) (hunks []sdk.ToolCallContent) {
	var from, to string
	var before, after strings.Builder
	var oldLeft, newLeft int
	for line := range strings.Lines(diff) {
		if oldLeft+newLeft == 0 {
			if name, ok := strings.CutPrefix(line, "--- "); ok {
				from = strings.TrimSuffix(name, "\n")
			} else if name, ok := strings.CutPrefix(line, "+++ "); ok {
				to = strings.TrimSuffix(name, "\n")
			} else if ranges := strings.Fields(line); len(ranges) > 2 && ranges[0] == "@@" {
				oldLeft = lengthOf(ranges[1])
				newLeft = lengthOf(ranges[2])
			}
			continue
		}
		if line[0] == ' ' || line[0] == '-' {
			before.WriteString(line[1:])
			oldLeft--
		}
		if line[0] == ' ' || line[0] == '+' {
			after.WriteString(line[1:])
			newLeft--
		}
		if oldLeft > 0 || newLeft > 0 {
			continue
		}
		switch {
		case from == "/dev/null":
			hunks = append(hunks, sdk.ToolDiffContent(s.diffPath(to), after.String()))
		case to == "/dev/null":
			hunks = append(hunks, sdk.ToolDiffContent(s.diffPath(from), "", before.String()))
		default:
			hunks = append(hunks, sdk.ToolDiffContent(s.diffPath(to), after.String(), before.String()))
		}
		before.Reset()
		after.Reset()
		oldLeft = 0
		newLeft = 0
	}
	return hunks
}

// lengthOf reads a range such as -3,7.
func lengthOf(lines string) int {
	_, count, _ := strings.Cut(lines, ",")
	n, _ := strconv.Atoi(cmp.Or(count, "1")) // Blitz wrote it.
	return n
}

func (s *session) diffPath(label string) string {
	_, path, _ := strings.Cut(label, "/")
	return s.absolute(path)
}
