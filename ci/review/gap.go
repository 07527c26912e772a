package review

// Gap places a finding about removed lines in the file as it is after the change,
// for a format that knows no other: on the line before the gap, or else the first.
func (d Diff) Gap(f Finding) (path string, line int) {
	for _, file := range d {
		if file.Path != f.Path && file.OldPath != f.Path {
			continue
		}
		line = 1
		for _, hunk := range file.hunks() {
			for _, l := range hunk {
				if line = max(line, l.New); l.Old == f.Line {
					return file.Path, line
				}
			}
		}
		return file.Path, 1
	}
	return f.Path, 1
}
