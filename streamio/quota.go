package streamio

import "fmt"

// The most inputs that can wait, and their size together.
const (
	MaxWaiting      = 10_000
	maxWaitingBytes = 128 << 20
)

// A Quota bounds the memory of inputs that wait, whichever front end they came
// through. To stop reading would do that too, but would hold up the approval or
// the interrupt that comes behind them.
type Quota struct{ count, bytes int }

// Refusal returns the error for an input of this size if it does not fit, or nil.
// One that would wait alone always fits. what names those that wait.
func (q *Quota) Refusal(size int, what string) *Error {
	if q.count == 0 || (q.count < MaxWaiting && q.bytes+size <= maxWaitingBytes) {
		return nil
	}
	message := fmt.Sprintf("it was dropped: at most %d %s, of %d MiB together, can wait; send it again once some are served", MaxWaiting, what, maxWaitingBytes>>20)
	return &Error{Code: "queue_full", Message: message}
}

// Hold counts an input as waiting.
func (q *Quota) Hold(size int) {
	q.count++
	q.bytes += size
}

// Free undoes [Quota.Hold].
func (q *Quota) Free(size int) {
	q.count--
	q.bytes -= size
}

// SizeOf returns about how many bytes an input holds.
func SizeOf(input Input) (size int) {
	switch in := input.(type) {
	case *User:
		size = len(in.Text) + len(in.ID) + len(in.JSONSchema) + sizeOfImages(in.Images)
	case *LineError:
		size = len(in.Message) + len(in.ID)
	case *Command:
		size = len(in.Name) + len(in.ID) + sizeOfTexts(in.Args...)
	case *Tools:
		for _, spec := range in.Tools {
			size += sizeOfTexts(spec.Name, spec.Description) + len(spec.Schema)
		}
	case *Approval:
		size = len(in.ID) + len(in.Reason) + len(in.CallID) + len(in.Args)
	case *Answer:
		size = len(in.ID) + sizeOfTexts(in.Answer...)
	case *ToolResponse:
		size = len(in.ID) + len(in.Output) + sizeOfImages(in.Images)
	}
	return size
}

// sizeOfTexts counts their headers too, since a list of empty ones is not free.
func sizeOfTexts(texts ...string) (size int) {
	for _, text := range texts {
		size += 16 + len(text)
	}
	return size
}

func sizeOfImages(images []Image) (size int) {
	for _, image := range images {
		size += sizeOfTexts(image.Path, image.MediaType) + len(image.Data)
	}
	return size
}
