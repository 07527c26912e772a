package modeltest

import "errors"

// An inlineFile is a PDF as both of OpenAI's APIs take it.
type inlineFile struct {
	Filename string
	FileData string `json:"file_data"`
}

func (f inlineFile) item() (Item, error) {
	if f.Filename == "" {
		return Item{}, errors.New("missing required parameter: filename")
	}
	item, err := imageAt(f.FileData)
	item.Kind = KindPDF
	return item, err
}
