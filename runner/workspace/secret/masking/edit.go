package masking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/internal/charset"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// maxEdited is the largest file that the file tools change.
const maxEdited = 32 << 20

// FileTools lets a model write a mask where it read one: the tool gets the value
// from the file that it changes. Rules, hooks and the transcript see only the mask.
func (s *Secrets) FileTools(tools []tool.Tool) []tool.Tool {
	return tool.Wrap(tools, func(inner tool.Tool, args []byte) (*tool.Action, error) {
		action, err := inner.Plan(args)
		if err != nil || len(action.Effect.Writes) == 0 {
			return action, err
		}
		edit := &maskedEdit{secrets: s, tool: inner, args: args, planned: action}
		wrapped := *action
		wrapped.Preview = edit.preview
		wrapped.Run = edit.run
		return &wrapped, nil
	})
}

// A maskedEdit reads its files only once the rules have allowed the call.
type maskedEdit struct {
	secrets *Secrets
	tool    tool.Tool
	args    []byte
	planned *tool.Action
	// restored is planned again with the values in place.
	restored *tool.Action
}

func (e *maskedEdit) preview() (string, error) {
	if err := e.restore(); err != nil || e.restored.Preview == nil {
		return "", err
	}
	return e.restored.Preview()
}

func (e *maskedEdit) run(ctx context.Context) (tool.Result, error) {
	if err := e.restore(); err != nil {
		return tool.Result{}, err
	}
	e.secrets.paths.WillWrite(e.planned.Effect.Writes)
	return e.restored.Run(ctx)
}

func (e *maskedEdit) restore() error {
	if e.restored != nil {
		return nil
	}
	if e.tool.Name != "write_file" && !secret.HoldsTaggedMask(string(e.args)) {
		e.restored = e.planned
		return nil
	}
	source := e.secrets.content(e.planned.Effect)
	args, err := e.secrets.masker.Restore(e.args, source)
	if err != nil {
		return err
	}
	if e.tool.Name == "write_file" {
		if err := e.checkNothingIsLost(args, source); err != nil {
			return err
		}
	}
	if string(args) == string(e.args) {
		e.restored = e.planned
		return nil
	}
	action, err := e.tool.Plan(args)
	if err != nil {
		return err
	}
	if !slices.Equal(touched(action.Effect), touched(e.planned.Effect)) {
		return errors.New("a path holds the mask of a secret; choose another name")
	}
	e.restored = action
	return nil
}

// checkNothingIsLost stops a model from replacing a file with one that lacks a
// value which it never saw. An edit has to name what it removes, and needs no check.
func (e *maskedEdit) checkNothingIsLost(args []byte, source string) error {
	var write struct {
		Content string `json:"content"`
	}
	if err := json.Unmarshal(args, &write); err != nil {
		return err
	}
	masker := e.secrets.masker
	for _, found := range slices.Concat(masker.Hidden(source), masker.Known(source)) {
		if !strings.Contains(write.Content, source[found.Start:found.End]) && !masker.HoldsMask(write.Content) {
			return fmt.Errorf("line %d of %s holds a masked secret that this content lacks, so nothing was written; "+
				"read the file, and keep the mask where the value belongs, or edit just the lines that are to change",
				strings.Count(source[:found.Start], "\n")+1, e.planned.Detail)
		}
	}
	return nil
}

func touched(effect permission.Effect) []string { return slices.Concat(effect.Writes, effect.Deletes) }

// content joins the texts of the files that a call changes. The tool itself reports one that cannot be read.
func (s *Secrets) content(effect permission.Effect) string {
	var all strings.Builder
	for _, abs := range touched(effect) {
		path, err := s.files.Resolve(abs, safefs.Read)
		if err != nil {
			continue
		}
		file, _, err := path.Open()
		if err != nil {
			continue
		}
		_, _ = io.Copy(&all, io.LimitReader(charset.Of(path.Abs, path.Root()).Decode(file), maxEdited))
		_ = file.Close()
		all.WriteByte('\n')
	}
	return all.String()
}
