package gitguard

// Windows has no sandbox, and so no guard.
type watchdog struct{}

func (*watchdog) update(*Guard) error { return nil }

func (*watchdog) close() {}
