package sandbox

// Stricter returns a sandbox in which the files of the roots that closed names
// are empty too, even if git tracks them. It is for a program whose output the
// model reads with no question asked. Only namespaces can do that, so without
// them it returns s itself. Call it once, before any command. The caller closes it.
func (s *Sandbox) Stricter(closed func(abs string) bool) *Sandbox {
	if s.policy.Shell != On || !s.abilities().namespaces {
		return s
	}
	s.stricter = s.With(func(p *Policy) { p.closed = closed })
	return s.stricter
}
