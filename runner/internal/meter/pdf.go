package meter

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
)

// A page of a PDF is billed as a picture and as its text. Its strings do not show
// text that is drawn on several pages, or is read from a scan, so a dense page's
// worth is reserved on top. A usual page is about 2,300 tokens in all.
const pageTextMost, pageLikely = 3_000, 2_300

// attachmentSize counts a picture or a PDF.
func attachmentSize(image model.Image, imageTokens int64) size {
	if !image.IsPDF() {
		return size{imageTokens, min(imageLikely, imageTokens)}
	}
	pages := int64(image.Pages)
	return size{pages*(imageTokens+pageTextMost) + int64(image.TextBytes), pages * pageLikely}
}

// readable leaves out the PDFs that an earlier model read, if this one takes none.
func (m *Model) readable(messages []*model.Message) []*model.Message {
	if wire.TakesPDFs(m.Name) || !slices.ContainsFunc(messages, holdsPDF) {
		return messages
	}
	plain := slices.Clone(messages)
	for i, message := range messages {
		if holdsPDF(message) {
			plain[i] = withoutPDFs(message)
		}
	}
	return plain
}

func withoutPDFs(message *model.Message) *model.Message {
	const leftOut = "\n[The PDF is left out, since this model is not known to take PDFs. Get its text with a command.]"
	plain := &model.Message{Role: message.Role, Blocks: slices.Clone(message.Blocks)}
	for i, block := range plain.Blocks {
		if isPDF(block) {
			plain.Blocks[i] = model.Block{Text: leftOut}
		} else if block.Result != nil {
			result := *block.Result
			result.Output += leftOut
			result.Images = slices.DeleteFunc(slices.Clone(result.Images), model.Image.IsPDF)
			plain.Blocks[i] = model.Block{Result: &result}
		}
	}
	return plain
}

func isPDF(block model.Block) bool { return block.Image != nil && block.Image.IsPDF() }

func holdsPDF(message *model.Message) bool {
	if result := message.Result(); result != nil {
		return slices.ContainsFunc(result.Images, model.Image.IsPDF)
	}
	return slices.ContainsFunc(message.Blocks, isPDF)
}
