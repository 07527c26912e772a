package meter

import "github.com/blitz-runner/blitz/streamio"

// missesToReport is how many tokens a model may have been sent again, with none
// read from its cache, before the user is told.
const missesToReport = 100_000

// countCache notes how much of a conversation's last request was billed again in
// this one. It runs before the gauge takes the new count.
func (m *Model) countCache(call *Call, counted streamio.Tokens) {
	switch {
	case counted.CachedInput > 0:
		m.missed.Store(0)
	case call.Request.CacheKey != "" && !m.Free:
		m.missed.Add(call.Gauge.counted)
	}
}

// checkCache says once that the cache is not being read. It runs before a
// request, since a notice after a reply would void the reply's text.
func (m *Model) checkCache(call *Call) {
	if missed := m.missed.Load(); missed >= missesToReport && m.missesReported.CompareAndSwap(false, true) {
		call.notice("no_cache", "%s reports nothing read from its prompt cache, so %d repeated tokens were counted at the full price; "+
			"check that a gateway passes cache_control on and keeps to one upstream, and that its name for Claude has \"claude\" in it", m.Name, missed)
	}
}
