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
