package sandbox

// Hides reports whether commands are kept from a blocked file. They are not from
// every one: a copy of its template is open, and so is one that a command made.
func (s *Sandbox) Hides(abs string) bool {
	if s.policy.Shell != On {
		return false
	}
	found, err := s.search.Load().result()
	return err == nil && withinAny(found.hidden, abs)
}

// Exports reports whether [Sandbox.Export] has given commands a variable.
func (s *Sandbox) Exports(name string) bool { return s.exported().Get(name) != "" }
