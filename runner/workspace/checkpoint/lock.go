package checkpoint

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Lock makes the caller the one turn that may change the workspace's files,
// among all runs that share the store, until it calls release or its process
// ends. If another has the lock, it calls onWait once and waits until ctx ends.
func (s *Store) Lock(ctx context.Context, onWait func()) (release func(), err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, fmt.Errorf("lock the workspace: %w", err)
	}
	lock := flock.New(s.workspaceFile("lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		onWait()
		_, err = lock.TryLockContext(ctx, 25*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("lock the workspace: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil
}
