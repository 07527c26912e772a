package ipynb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
)

// maxOutput is how much of a cell's outputs is shown. A source is shown whole.
const maxOutput = 4000

type cell struct {
	Kind    string   `json:"cell_type"`
	Source  text     `json:"source"`
	Outputs []output `json:"outputs"`
}

type output struct {
	Text      text                       `json:"text"`
	Data      map[string]json.RawMessage `json:"data"`
	Name      string                     `json:"ename"`
	Value     string                     `json:"evalue"`
	Traceback []string                   `json:"traceback"`
}

// A Picture is an output that the view only names, on a line that counts from 1.
type Picture struct {
	Line   int
	Base64 string
}

// View returns the cells as text. mask is applied to outputs before they are cut.
func (n *Notebook) View(mask func(string) string) (view string, pictures []Picture, err error) {
	var out strings.Builder
	lines := 0
	put := func(text string) {
		if text = strings.TrimSuffix(text, "\n"); text != "" {
			lines += strings.Count(text, "\n") + 1
			out.WriteString(text + "\n")
		}
	}
	put(fmt.Sprintf("[A notebook (%.40s), shown by cells. Change it with notebook_edit.]", cmp.Or(n.language, "no kernel")))
	for i, raw := range n.cells {
		var c cell
		if err := json.Unmarshal(raw.raw, &c); err != nil {
			return "", nil, err
		}
		put(fmt.Sprintf("[Cell %d: %s]", i+1, c.Kind))
		put(string(c.Source))
		var said strings.Builder
		var images []string
		for _, o := range c.Outputs {
			if image := cmp.Or(o.as("image/png"), o.as("image/jpeg")); image != "" {
				images = append(images, image)
			} else {
				said.WriteString(o.plain())
			}
		}
		if len(c.Outputs) > 0 {
			put("[Output]")
			put(model.Excerpt(mask(withoutColours(said.String())), maxOutput))
		}
		for _, image := range images {
			put("[An image]")
			pictures = append(pictures, Picture{lines, image})
		}
	}
	return out.String(), pictures, nil
}

func (o output) as(mediaType string) string {
	var content text
	_ = json.Unmarshal(o.Data[mediaType], &content) // then it has none
	return string(content)
}

func (o output) plain() string {
	switch {
	case o.Name != "":
		return cmp.Or(strings.Join(o.Traceback, "\n"), o.Name+": "+o.Value) + "\n"
	case len(o.Data) > 0:
		return cmp.Or(o.as("text/markdown"), o.as("text/plain"), fmt.Sprint(slices.Sorted(maps.Keys(o.Data)))) + "\n"
	}
	return string(o.Text)
}

// withoutColours drops the terminal sequences that kernels put in tracebacks.
func withoutColours(text string) string {
	pieces := strings.Split(text, "\x1b[")
	for i := 1; i < len(pieces); i++ {
		if rest := strings.TrimLeft(pieces[i], "0123456789;?"); rest != "" {
			pieces[i] = rest[1:]
		}
	}
	return strings.Join(pieces, "")
}
