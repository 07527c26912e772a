package file

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/blitz-runner/blitz/runner/internal/pdf"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/streamio"
)

// LoadImages reads the images of a prompt, or of a driver's result. It reads a path
// as a file tool would, since drivers pass on what strangers name.
func LoadImages(files *safefs.FS, all []streamio.Image) ([]model.Image, error) {
	return loadAll(files, all, ReadImage)
}

// LoadAttachments is [LoadImages] for a prompt, which may have PDFs too.
func (o Options) LoadAttachments(all []streamio.Image) ([]model.Image, error) {
	return loadAll(o.Workspace, all, func(r io.Reader) (model.Image, error) {
		buffered := bufio.NewReader(r)
		if head, _ := buffered.Peek(512); pdf.Is(head) {
			return o.loadPDF(buffered)
		}
		return ReadImage(buffered)
	})
}

type attachmentReader func(io.Reader) (model.Image, error)

func loadAll(files *safefs.FS, all []streamio.Image, read attachmentReader) (images []model.Image, _ error) {
	// A short line can name the same large file any number of times.
	const maxImages = 100
	if len(all) > maxImages {
		return nil, fmt.Errorf("there are %d images, and the limit is %d; name the files in the text, for the agent to read", len(all), maxImages)
	}
	for _, given := range all {
		image, err := loadImage(files, given, read)
		if err != nil {
			return nil, fmt.Errorf("the image %s: %w", cmp.Or(given.Path, "data"), err)
		}
		images = append(images, image)
	}
	return images, nil
}

func loadImage(files *safefs.FS, given streamio.Image, read attachmentReader) (model.Image, error) {
	if given.Data != nil {
		return read(bytes.NewReader(given.Data))
	}
	path, err := files.Resolve(given.Path, safefs.Read)
	if err != nil {
		return model.Image{}, err
	}
	opened, _, err := path.Open()
	if err != nil {
		return model.Image{}, err
	}
	defer opened.Close()
	return read(opened)
}
