//go:build !linux

package checkpoint

// A watcher is always nil here, so every question takes a scan.
type watcher struct{}

func newWatcher() *watcher                    { return nil }
func (*watcher) add(string)                   {}
func (*watcher) complete() bool               { return false }
func (*watcher) drain() ([]string, bool)      { return nil, false }
func (*watcher) unreported([]string) []string { return nil }
func (*watcher) undrain()                     {}
func (*watcher) close()                       {}
