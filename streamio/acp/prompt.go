package acp

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/blitz-runner/blitz/streamio"
)

// compose makes a prompt of the user's words, with what they attached named in
// its place and quoted at the end.
func compose(blocks []sdk.ContentBlock) (*streamio.User, error) {
	prompt := &streamio.User{}
	var words, attached strings.Builder
	var images []string
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			words.WriteString(block.Text.Text)
		case block.Image != nil:
			images = append(images, block.Image.Data)
		case block.ResourceLink != nil:
			fmt.Fprintf(&words, " `%s` ", place(block.ResourceLink.Uri))
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			resource := block.Resource.Resource.TextResourceContents
			fmt.Fprintf(&words, " `%s` ", place(resource.Uri))
			fmt.Fprintf(&attached, "\n\nFrom the editor, %s:\n%s", place(resource.Uri), fenced(resource.Text))
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			resource := block.Resource.Resource.BlobResourceContents
			fmt.Fprintf(&words, " `%s` ", place(resource.Uri))
			if resource.MimeType != nil && strings.HasPrefix(*resource.MimeType, "image/") {
				images = append(images, resource.Blob)
			}
		default:
			return nil, invalid("a prompt can hold text, images and resources, but no audio")
		}
	}
	for _, image := range images {
		data, err := base64.StdEncoding.DecodeString(image)
		if err != nil {
			return nil, invalid("an image's data is not base64: %v", err)
		}
		prompt.Images = append(prompt.Images, streamio.Image{Data: data})
	}
	prompt.Text = strings.TrimSpace(words.String()) + attached.String()
	if prompt.Text == "" && len(images) == 0 {
		return nil, invalid("the prompt is empty")
	}
	return prompt, nil
}

// place gives a file's URI as the path that tools take. A selection's lines stay behind it.
func place(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return uri
	}
	path := parsed.Path
	if filepath.VolumeName(strings.TrimPrefix(path, "/")) != "" {
		path = path[1:]
	}
	return strings.TrimSuffix(filepath.FromSlash(path)+"#"+parsed.Fragment, "#")
}

// fenced keeps a text from being read as Markdown.
func fenced(text string) string {
	longest := 2
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n"
}
