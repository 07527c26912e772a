package file

import (
	"errors"
	"fmt"
	"io"

	"github.com/blitz-runner/blitz/runner/internal/pdf"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

const (
	// maxPDFBytes, as base64, leaves room for the conversation in a request of 20 MB.
	maxPDFBytes = 10 << 20
	// maxPDFPages, at over 2,000 tokens each, leaves room in a window of 200,000.
	maxPDFPages = 50
)

// readPDF attaches a PDF for the model to read itself.
func (o Options) readPDF(name string, r io.Reader) (tool.Result, error) {
	document, err := o.loadPDF(r)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s was not read: %w; get its text with a command, such as pdftotext -f 1 -l 20 FILE -", name, err)
	}
	// A gateway may drop the attachment without a word.
	output := fmt.Sprintf("[%s: a PDF of %s, attached whole. If you cannot see it, get its text with a command.]", name, spelling.Count(document.Pages, "page"))
	return tool.Result{Output: output, Images: []model.Image{document}}, nil
}

func (o Options) loadPDF(r io.Reader) (model.Image, error) {
	if !o.PDFs {
		return model.Image{}, errors.New("this model is not known to take PDFs")
	}
	data, err := io.ReadAll(io.LimitReader(r, maxPDFBytes+1))
	if err != nil {
		return model.Image{}, err
	}
	if len(data) > maxPDFBytes {
		return model.Image{}, fmt.Errorf("the PDF is larger than %d MiB", maxPDFBytes>>20)
	}
	outline, err := pdf.Read(data)
	switch {
	case err != nil:
		return model.Image{}, err
	case outline.Pages > maxPDFPages:
		return model.Image{}, fmt.Errorf("the PDF has %d pages, and the limit is %d", outline.Pages, maxPDFPages)
	case o.Mask(outline.Text) != outline.Text:
		return model.Image{}, errors.New("the PDF seems to hold a secret, which can be masked only in text")
	}
	return model.Image{MediaType: model.PDF, Data: data, Pages: outline.Pages, TextBytes: len(outline.Text)}, nil
}
