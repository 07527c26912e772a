package file

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // These three let DecodeConfig read the size.
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"

	"github.com/blitz-runner/blitz/runner/model"
)

// The strictest provider's limits: 5 MB as base64, and 8,000 pixels a side. An
// image beyond them would fail this request and every later one.
const (
	maxImageBytes = 5 << 20 / 4 * 3
	maxImageSide  = 8000
)

// ReadImage reads a PNG, JPEG, GIF or WebP picture that every provider accepts.
// Its errors are worded to follow the file's name.
func ReadImage(r io.Reader) (model.Image, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxImageBytes+1))
	if err != nil {
		return model.Image{}, err
	}
	mediaType := imageType(data)
	switch {
	case mediaType == "":
		return model.Image{}, errors.New("not a PNG, JPEG, GIF or WebP image; convert it to one")
	case len(data) > maxImageBytes:
		return model.Image{}, errors.New("the image is larger than 3.75 MiB; scale it down")
	case mediaType != "image/webp":
		size, _, err := image.DecodeConfig(bytes.NewReader(data))
		if err != nil {
			return model.Image{}, fmt.Errorf("the image is damaged: %w", err)
		}
		if max(size.Width, size.Height) > maxImageSide {
			return model.Image{}, fmt.Errorf("the image is %d by %d pixels; scale it down to at most %d a side", size.Width, size.Height, maxImageSide)
		}
	}
	return model.Image{MediaType: mediaType, Data: data}, nil
}

func imageType(head []byte) string {
	switch mediaType := http.DetectContentType(head); mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return mediaType
	}
	return ""
}
