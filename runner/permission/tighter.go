package permission

// Within reports whether m lets nothing through that limit would stop or ask about.
func (m Mode) Within(limit Mode) bool {
	switch m {
	case limit, Plan:
		return true
	case DontAsk:
		return limit != Plan
	case Default:
		return limit != Plan && limit != DontAsk
	case AcceptEdits:
		return limit == Sandboxed || limit == Bypass
	}
	return limit == Bypass
}

// AtMost returns m if it is within limit, and otherwise the nearest mode that is within both.
func (m Mode) AtMost(limit Mode) Mode {
	switch {
	case m.Within(limit):
		return m
	case limit.Within(m):
		return limit
	}
	return Default
}
