package loop

// Forget drops what the turn has learnt of a conversation that starts over.
func (t *Turn) Forget() {
	t.Answer = ""
	t.end = nil
	t.progress = progress{}
}
