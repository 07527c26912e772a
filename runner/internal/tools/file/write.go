package file

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (o Options) writeFile() tool.Tool {
	return tool.New("write_file",
		"Create a file and its folders, or replace one that you have read.",
		`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`,
		func(a writeArgs) (*tool.Action, error) {
			p, err := o.Workspace.Resolve(a.Path, safefs.Write)
			if err != nil {
				return nil, err
			}
			return o.changing(permission.Effect{Writes: []string{p.Abs}}, p.Name, func(d *draft) error {
				c, err := d.open(p)
				if err != nil {
					return err
				}
				data, note, err := inStyleOf(c, a.Content)
				if err != nil {
					return fmt.Errorf("%s: %w", p.Name, err)
				}
				verb := "Created"
				if c.before.exists {
					verb = "Replaced"
				}
				c.set(data)
				c.discards = true
				d.report = fmt.Sprintf("%s %s (%s%s).", verb, p.Name, spelling.Count(len(splitLines(a.Content)), "line"), note)
				return nil
			}), nil
		})
}

// inStyleOf keeps what read_file does not show, and so a rewrite would lose:
// the encoding, the byte order mark and the line endings.
func inStyleOf(c *change, content string) (data []byte, note string, err error) {
	t, notText := c.text()
	switch {
	case notText != nil:
		data, err = emptyText(c.before.charset).encode(content) // It has no style to keep.
		return data, "", err
	case !utf8.ValidString(t.source) && !strings.ContainsRune(content, utf8.RuneError):
		t.source = validUTF8(t.source)
		note = ", now in UTF-8"
	}
	if t.mark != "" {
		content = strings.TrimPrefix(content, bom)
	}
	if strings.Contains(content, "\r\n") && utf8.ValidString(t.source) {
		data, err = t.encode(content)
		return data, note, err
	}
	if strings.Contains(t.source, "\r\n") {
		note += ", keeping its CRLF line endings"
	}
	data, err = t.apply([]edit{{End: len(t.view), New: plainEndings(content)}})
	return data, note, err
}
