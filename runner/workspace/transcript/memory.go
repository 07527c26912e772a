package transcript

type memory struct {
	lines []byte
}

func (m *memory) append(line []byte) error {
	m.lines = append(m.lines, line...)
	return nil
}

func (m *memory) read() ([]byte, error) { return m.lines, nil }

func (*memory) describe(Info) {}

func (*memory) path() string { return "" }

func (*memory) close() error { return nil }
