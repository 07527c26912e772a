package file

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/streamio"
)

// LoadImages reads the images of a prompt, or of a driver's result. It reads a path
// as a file tool would, since drivers pass on what strangers name.
func LoadImages(files *safefs.FS, all []streamio.Image) (images []model.Image, _ error) {
	// A short line can name the same large file any number of times.
	const maxImages = 100
	if len(all) > maxImages {
		return nil, fmt.Errorf("there are %d images, and the limit is %d; name the files in the text, for the agent to read", len(all), maxImages)
	}
	for _, given := range all {
		image, err := loadImage(files, given)
		if err != nil {
			return nil, fmt.Errorf("the image %s: %w", cmp.Or(given.Path, "data"), err)
		}
		images = append(images, image)
	}
	return images, nil
}

func loadImage(files *safefs.FS, given streamio.Image) (model.Image, error) {
	if given.Data != nil {
		return ReadImage(bytes.NewReader(given.Data))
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
	return ReadImage(opened)
}
