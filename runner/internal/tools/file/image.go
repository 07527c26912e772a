package file

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	_ "image/jpeg" // lets DecodeConfig read the size
	"image/png"
	"io"
	"net/http"

	"github.com/blitz-runner/blitz/runner/model"
)

// The strictest providers' limits: Anthropic's 5 MB as base64 and 8,000 pixels a
// side, and OpenAI's 30,000 patches of 32 by 32 pixels.
const (
	maxImageBytes   = 5 << 20 / 4 * 3
	maxImageSide    = 8000
	maxImagePatches = 30_000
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
		if (size.Width+31)/32*((size.Height+31)/32) > maxImagePatches {
			return model.Image{}, fmt.Errorf("the image is %d by %d pixels; scale it down to at most 30 million in all", size.Width, size.Height)
		}
	}
	if mediaType == "image/gif" {
		return firstFrame(data)
	}
	return model.Image{MediaType: mediaType, Data: data}, nil
}

// firstFrame makes a PNG of a GIF, which Gemini and Ollama refuse.
func firstFrame(data []byte) (model.Image, error) {
	var converted bytes.Buffer
	frame, err := gif.Decode(bytes.NewReader(data))
	if err == nil {
		err = png.Encode(&converted, frame)
	}
	if err != nil {
		return model.Image{}, fmt.Errorf("the image is damaged: %w", err)
	}
	return ReadImage(&converted)
}

func imageType(head []byte) string {
	switch mediaType := http.DetectContentType(head); mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return mediaType
	}
	return ""
}
