package gitguard

// stampOf is never called: Windows has no sandbox.
func stampOf(string) stamp { return stamp{} }
