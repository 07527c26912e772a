//go:build unix && !linux

package host

// Only on Linux is room kept for the program under a limit on processes or memory.

func makeRoom(Confinement) []string { return nil }

func killFirst(int) {}

func keepRoom() {}

func limitNextCommand() (restore func()) { return func() {} }
