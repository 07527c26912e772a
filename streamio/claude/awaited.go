package claude

import "sync"

// awaited keeps what to do with answers that are yet to come.
type awaited[T any] struct {
	mu      sync.Mutex
	count   int
	waiting map[string]func(T)
}
