package streamio

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/goccy/go-json"
)

// A contentBlock is a part of a message, as in Anthropic's API.
type contentBlock struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Title   string `json:"title"`
	Context string `json:"context"`
	Source  struct {
		Type      string          `json:"type"`
		MediaType string          `json:"media_type"`
		Data      string          `json:"data"`
		Content   json.RawMessage `json:"content"`
	} `json:"source"`
}

// readMessage takes the prompt from message.content.
func (u *User) readMessage(line []byte) (err error) {
	var outer struct {
		Message struct {
			Content json.RawMessage `json:"content"`
		} `json:"message"`
	}
	if err := json.Unmarshal(line, &outer); err != nil || outer.Message.Content == nil {
		return err
	}
	u.Text, err = u.readContent(outer.Message.Content, true)
	return err
}

// readContent returns the text of a string or a list of blocks, and adds their pictures and PDFs.
func (u *User) readContent(content []byte, withDocuments bool) (text string, _ error) {
	if isString(content) {
		err := json.Unmarshal(content, &text)
		return text, err
	}
	var blocks []contentBlock
	if err := json.Unmarshal(content, &blocks); err != nil {
		return "", err
	}
	var texts, documents []string
	for _, block := range blocks {
		switch {
		case block.Type == "text":
			texts = append(texts, block.Text)
		case block.Type == "image" && block.Source.Data != "":
			if err := u.attach(block); err != nil {
				return "", err
			}
		case block.Type == "document" && withDocuments:
			document, err := u.readDocument(block)
			if err != nil {
				return "", err
			}
			documents = append(documents, document)
		default:
			return "", fmt.Errorf("a block of type %.40q is neither text nor a base64 image nor a document", block.Type)
		}
	}
	// The user's own words come first, where a /name is looked for.
	return strings.Join(append(texts, documents...), "\n\n"), nil
}

func (u *User) readDocument(block contentBlock) (_ string, err error) {
	var text string
	switch source := block.Source; {
	case source.Type == "text":
		text = source.Data
	case source.Type == "content" && source.Content != nil:
		text, err = u.readContent(source.Content, false)
	case source.Type == "base64" && source.Data != "":
		text = "[attached]"
		err = u.attach(block)
	default:
		err = fmt.Errorf("a document's source cannot be %.40q; send its text, or a PDF as base64", source.Type)
	}
	return fmt.Sprintf("<document title=%q>\n%s\n</document>", block.Title, strings.TrimSpace(block.Context+"\n\n"+text)), err
}

func (u *User) attach(block contentBlock) error {
	data, err := base64.StdEncoding.DecodeString(block.Source.Data)
	if err != nil {
		return fmt.Errorf("the data of the %s is not base64: %w", block.Type, err)
	}
	u.Images = append(u.Images, Image{MediaType: block.Source.MediaType, Data: data})
	return nil
}
