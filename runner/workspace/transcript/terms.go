package transcript

// Terms are the restrictions that a turn runs under, beside those of the settings
// and of files. They are stored so that a run which takes the turn up keeps them.
// None of them allows anything.
type Terms struct {
	Setup []string `json:"setup,omitempty"`
	// ConfineSetup says that Setup got no more of the network than other commands.
	ConfineSetup bool     `json:"confine_setup,omitempty"`
	Verify       []string `json:"verify,omitempty"`
	Protect      []string `json:"protect,omitempty"`
	// EscalateTo are the models that take over, within the same caps, if the turn fails.
	EscalateTo []string `json:"escalate_to,omitempty"`
	// Schema is the text of the run's schema. A prompt's own is in [Prompt].
	Schema string `json:"schema,omitempty"`

	Mode  string   `json:"mode,omitempty"`
	Agent string   `json:"agent,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	// HiddenTools are the built-in tools that the run did not offer.
	HiddenTools  []string `json:"hidden_tools,omitempty"`
	BlockedPaths []string `json:"blocked_paths,omitempty"`

	Cost           *CostCap `json:"cost,omitempty"`
	MaxTurns       int      `json:"max_turns,omitempty"`
	TimeoutSeconds float64  `json:"timeout_seconds,omitempty"`

	// Imported says that the terms came from a file that anyone may have written.
	Imported bool `json:"-"`
}

// A CostCap is the most that a turn may spend, over all the runs that work on it.
type CostCap struct {
	MaxUSD float64 `json:"max_usd"`
	// SpentBeforeUSD is what the session had spent when the cap was set.
	SpentBeforeUSD float64 `json:"spent_before_usd,omitempty"`
}

// LeftUSD is what remains of the cap in a session that has spent so much.
func (c CostCap) LeftUSD(spend Spend) float64 {
	used := max(spend.KnownUSD()-c.SpentBeforeUSD, 0)
	return max(c.MaxUSD-used, 0)
}
