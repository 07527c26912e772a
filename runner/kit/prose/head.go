package prose

// A Head takes any amount of a program's output, and keeps the start.
type Head struct {
	Limit int
	Kept  []byte
	// Over says that more than Limit bytes were written.
	Over bool
}

func (h *Head) Write(data []byte) (int, error) {
	room := h.Limit - len(h.Kept)
	h.Kept = append(h.Kept, data[:min(len(data), room)]...)
	h.Over = h.Over || len(data) > room
	return len(data), nil
}
