package mcp

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

const maxImages = 8

// A rendering is a server's content as a model can take it. What it cannot
// take is named, never dropped in silence.
type rendering struct {
	texts   []string
	images  []model.Image
	isError bool
}

func (r *rendering) addText(text string) {
	if text != "" {
		r.texts = append(r.texts, text)
	}
}

func (r *rendering) addResult(result *sdk.CallToolResult) {
	r.isError = result.IsError
	for _, content := range result.Content {
		r.add(content)
	}
	if result.StructuredContent == nil || slices.ContainsFunc(r.texts, func(text string) bool { return repeats(result.StructuredContent, text) }) {
		return
	}
	structured, _ := json.MarshalWithOption(restoreNumbers(result.StructuredContent), json.DisableHTMLEscape()) // It was JSON a moment ago.
	r.addText(string(structured))
	// The messages of a Go program's own transport are not seen as bytes, and so not marked.
	if holds(result.StructuredContent, func(v any) bool { n, _ := v.(float64); return math.Abs(n) >= 1<<53 }) {
		r.addText("[Numbers of 16 digits or more in this JSON may be rounded.]")
	}
}

// repeats reports whether a structured result says only what a text does:
// servers send either as the other's copy, for older clients.
func repeats(structured any, text string) bool {
	if fields, _ := structured.(map[string]any); len(fields) == 1 {
		for _, value := range fields {
			if value == text || repeats(value, text) {
				return true
			}
		}
	}
	var decoded any
	marker := numberMarker{follows: true}
	marked := marker.append(nil, []byte(text+"\n"))
	return json.Unmarshal(marked, &decoded) == nil && reflect.DeepEqual(decoded, structured)
}

func holds(value any, test func(any) bool) bool {
	inner, _ := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		inner = slices.Collect(maps.Values(fields))
	}
	return test(value) || slices.ContainsFunc(inner, func(v any) bool { return holds(v, test) })
}

func (r *rendering) add(content sdk.Content) {
	switch content := content.(type) {
	case *sdk.TextContent:
		r.addText(content.Text)
	case *sdk.ImageContent:
		r.addImage(content.Data)
	case *sdk.AudioContent:
		r.addText(fmt.Sprintf("[%d bytes of audio (%s), which cannot be shown]", len(content.Data), content.MIMEType))
	case *sdk.ResourceLink:
		r.addText("Resource: " + resourceLine(content.URI, content.Name, content.MIMEType, content.Description))
	case *sdk.EmbeddedResource:
		r.addResource(content.Resource, true)
	default:
		r.addText("[content of a kind that cannot be shown]")
	}
}

func (r *rendering) addImage(data []byte) {
	image, err := file.ReadImage(bytes.NewReader(data))
	switch {
	case err != nil:
		r.addText(fmt.Sprintf("[an image is left out: %v]", err))
	case len(r.images) == maxImages:
		r.addText(fmt.Sprintf("[an image is left out: a result shows %d at most]", maxImages))
	default:
		r.images = append(r.images, image)
		r.addText(fmt.Sprintf("[image %d, %s]", len(r.images), image.MediaType))
	}
}

func (r *rendering) addResource(resource *sdk.ResourceContents, labelled bool) {
	if resource == nil {
		return
	}
	if labelled {
		r.addText("Resource " + resource.URI + ":")
	}
	switch blob := resource.Blob; {
	case len(blob) == 0:
		r.addText(resource.Text)
	case utf8.Valid(blob) && !bytes.Contains(blob, []byte{0}):
		r.addText(string(blob))
	case strings.HasPrefix(resource.MIMEType, "image/"):
		r.addImage(blob)
	default:
		r.addText(fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(blob), cmp.Or(resource.MIMEType, "binary data")))
	}
}

// finish masks a rendering. Of a long one it saves the whole, since calling the
// tool again may not be harmless.
func (h *Hub) finish(r rendering) tool.Result {
	text := h.config.Masker.Mask(strings.Join(r.texts, "\n"))
	if len(text) > tool.MaxOutput {
		path := filepath.Join(h.config.Temp, "mcp-"+rand.Text()[:6]+".txt")
		where := fmt.Sprintf("\n[All %d bytes are in %s; use grep and read_file on it.]", len(text), path)
		if err := cmp.Or(os.MkdirAll(h.config.Temp, 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			where = fmt.Sprintf("\n[The rest could not be saved: %v]", err)
		}
		text = model.Excerpt(text, tool.MaxOutput-len(where)) + where
	}
	return tool.Result{Output: text, Images: r.images, IsError: r.isError}
}
