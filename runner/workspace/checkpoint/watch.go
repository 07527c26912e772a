package checkpoint

// watchFromEntries is the size from which a scan costs more than watching.
const watchFromEntries = 2000

// Watch has the following scans of a large workspace ask the system to report
// changes, for [Store.StillCurrent]. It lasts until [Store.StopWatching].
func (s *Store) Watch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.recent[0]; s.watcher == nil && last != nil && len(last.entries) >= watchFromEntries {
		s.watcher = newWatcher()
	}
}

// StopWatching frees what [Store.Watch] holds.
func (s *Store) StopWatching() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher.close()
	s.watcher = nil
	s.watched = ""
}

// StillCurrent reports whether a checkpoint is the latest scan, and the system has
// reported no change since that began. If it is false, only a scan can tell.
//
// The system reports no write to a mapped file that stays open, so this must not
// stand in for the scan after a command.
func (s *Store) StillCurrent(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher.drain() {
		s.watched = ""
	}
	return s.watched != "" && s.watched == id
}
