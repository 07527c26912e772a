//go:build !linux

package sandbox

// A lookout sees nothing here, so the search is repeated instead.
type lookout struct{}

func (*lookout) watch(string) {}

func (*lookout) blind() bool { return true }

func (*lookout) changes() (files, dirs []string, lost bool) { return nil, nil, false }

func (*lookout) close() {}
