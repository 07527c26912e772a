package limits

// PricesAsOf and PricesSource say how far to trust [Known].
const (
	PricesAsOf   = "2026-11"
	PricesSource = "the public models.dev and catwalk tables; not checked against the vendors"
)

// Spec is what Blitz knows of a model. What is unknown is zero.
type Spec struct {
	ID string
	// Price is nil when it is unknown.
	Price *Price
	// Window and MaxOutput are the tokens of a whole call and of its reply.
	Window, MaxOutput int64
	// ImageTokens is the most that one picture counts for.
	ImageTokens int64
}

// Known returns the built-in table. Rates are in dollars per million tokens of
// input, output, cache reads and cache writes.
func Known() []Spec {
	const claudeImage, gptImage, geminiImage = 5_000, 36_000, 5_000
	flat := func(r Rates) *Price { return &Price{Rates: r} }
	return []Spec{
		{"claude-sonnet-5-5", flat(perMillion(2, 10, 0.10, 2.50)), 1_000_000, 64_000, claudeImage},
		{"claude-opus-5-5", flat(perMillion(4, 20, 0.20, 5)), 1_000_000, 128_000, claudeImage},
		{"claude-fable-5-1", flat(perMillion(10, 50, 0.25, 12.50)), 1_000_000, 128_000, claudeImage},
		{"claude-opus-5", flat(perMillion(5, 25, 0.50, 6.25)), 1_000_000, 128_000, claudeImage},
		{"claude-sonnet-4-6", flat(perMillion(3, 15, 0.30, 3.75)), 1_000_000, 64_000, claudeImage},
		{"claude-haiku-5-5", &Price{perMillion(0.10, 0.50, 0.01, 0.125), perMillion(0.50, 2.50, 0.05, 0.625), 100_000}, 1_000_000, 64_000, claudeImage},
		{"claude-haiku-4-5", flat(perMillion(1, 5, 0.10, 1.25)), 200_000, 64_000, claudeImage},
		{"gpt-6.1-sol", &Price{perMillion(2, 10, 0.10, 2.50), perMillion(4, 15, 0.20, 5), 272_000}, 1_050_000, 128_000, gptImage},
		{"gpt-6.1-terra", flat(perMillion(1, 5, 0.05, 1.25)), 1_050_000, 128_000, gptImage},
		{"gpt-6-luna", flat(perMillion(0.10, 0.50, 0.01, 0.125)), 1_050_000, 128_000, gptImage},
		{"gpt-5.5", flat(perMillion(5, 30, 0.50, 5)), 1_000_000, 128_000, gptImage},
		{"gemini-3.8-flash", flat(perMillion(1.50, 7.50, 0.15, 1.50)), 1_048_576, 65_536, geminiImage},
		{"gemini-4-argon", flat(perMillion(4, 20, 0.20, 4)), 1_048_576, 65_536, geminiImage},
		{"gemini-3.5-flash-lite", flat(perMillion(0.30, 2.50, 0.03, 0.30)), 1_048_576, 65_536, geminiImage},
	}
}
