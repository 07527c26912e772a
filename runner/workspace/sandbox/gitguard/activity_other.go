//go:build !linux

package gitguard

// An activity is unknown here, so any change while a command has a process is that command's.
type activity struct{}

func measure(int, bool) activity { return activity{} }

func (activity) restedSince(activity) bool { return false }

func (activity) didNotWrite(activity, string, stamp) bool { return false }
