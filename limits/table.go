package limits

// Spec is what Blitz knows of a model. What is unknown is zero.
type Spec struct {
	ID string
	// Price is nil when it is unknown.
	Price *Price
	// Window is the most tokens of a request, and MaxOutput of its reply.
	Window, MaxOutput int64
	// ImageTokens is the most that one picture is taken to count for.
	ImageTokens int64
}

// Known returns the built-in table. Rates are in dollars per million tokens of
// input, output, cache reads and cache writes. They are from genai-prices 0.4.2 and
// LiteLLM 1.115.1; where those differ, the price is the one after a promotion's end.
func Known() []Spec {
	claude := func(id string, r Rates, window, output int64) Spec {
		return Spec{id, &Price{Rates: r}, window, output, 5_000}
	}
	gemini := func(id string, r Rates) Spec { return Spec{id, &Price{Rates: r}, 1_048_576, 65_536, 5_000} }
	// Past 272,000 tokens, OpenAI charges twice for input and half more for output.
	gpt := func(id string, r Rates, window int64) Spec {
		long := Rates{2 * r.Input, r.Output * 3 / 2, 2 * r.CachedInput, 2 * r.CacheWrite}
		return Spec{id, &Price{r, long, 272_000}, window, 128_000, 36_000}
	}
	haiku := claude("claude-haiku-5-5", perMillion(0.10, 0.50, 0.01, 0.125), 1_000_000, 128_000)
	haiku.Price.Long = perMillion(0.50, 2.50, 0.05, 0.625)
	haiku.Price.LongAbove = 100_000
	pro := gemini("gemini-3.1-pro-preview", perMillion(2, 12, 0.20, 2))
	pro.Price.Long = perMillion(4, 18, 0.40, 4)
	pro.Price.LongAbove = 200_000
	return []Spec{
		claude("claude-sonnet-5-6", perMillion(2, 10, 0.10, 2.50), 1_000_000, 128_000),
		claude("claude-sonnet-5-5", perMillion(2, 10, 0.10, 2.50), 1_000_000, 128_000),
		claude("claude-sonnet-5", perMillion(2, 10, 0.20, 2.50), 1_000_000, 128_000),
		claude("claude-sonnet-4-6", perMillion(3, 15, 0.30, 3.75), 1_000_000, 128_000),
		claude("claude-sonnet-4-5", perMillion(3, 15, 0.30, 3.75), 200_000, 64_000),
		claude("claude-opus-5-6", perMillion(4, 20, 0.20, 5), 1_000_000, 128_000),
		claude("claude-opus-5-5", perMillion(4, 20, 0.20, 5), 1_000_000, 128_000),
		claude("claude-opus-5", perMillion(5, 25, 0.50, 6.25), 1_000_000, 128_000),
		claude("claude-opus-4-8", perMillion(5, 25, 0.50, 6.25), 1_000_000, 128_000),
		claude("claude-opus-4-7", perMillion(5, 25, 0.50, 6.25), 1_000_000, 128_000),
		claude("claude-opus-4-6", perMillion(5, 25, 0.50, 6.25), 1_000_000, 128_000),
		claude("claude-fable-5-2", perMillion(8, 40, 0.20, 10), 1_000_000, 128_000),
		claude("claude-fable-5-1", perMillion(10, 50, 0.25, 12.50), 1_000_000, 128_000),
		claude("claude-fable-5", perMillion(10, 50, 1, 12.50), 1_000_000, 128_000),
		haiku,
		claude("claude-haiku-4-5", perMillion(1, 5, 0.10, 1.25), 200_000, 64_000),
		gpt("gpt-6.3-astra", perMillion(8, 40, 0.40, 10), 922_000),
		gpt("gpt-6.2-astra", perMillion(8, 40, 0.40, 10), 922_000),
		gpt("gpt-6.2-sol", perMillion(2, 10, 0.10, 2.50), 922_000),
		gpt("gpt-6.1-sol", perMillion(2, 10, 0.10, 2.50), 922_000),
		gpt("gpt-6.1-terra", perMillion(1, 5, 0.05, 1.25), 922_000),
		gpt("gpt-6-astra", perMillion(10, 50, 1, 12.50), 922_000),
		gpt("gpt-6-sol", perMillion(2, 10, 0.20, 2.50), 922_000),
		gpt("gpt-6-luna", perMillion(0.10, 0.50, 0.01, 0.125), 922_000),
		gpt("gpt-5.6-sol", perMillion(5, 30, 0.50, 6.25), 922_000),
		gpt("gpt-5.6-terra", perMillion(2, 12, 0.20, 2.50), 922_000),
		gpt("gpt-5.6-luna", perMillion(0.20, 1.20, 0.02, 0.25), 922_000),
		gpt("gpt-5.5", perMillion(5, 30, 0.50, 5), 1_050_000),
		gpt("gpt-5.4", perMillion(2.50, 15, 0.25, 2.50), 1_050_000),
		gpt("gpt-5.4-mini", perMillion(0.75, 4.50, 0.075, 0.75), 272_000),
		gpt("gpt-5.3-codex", perMillion(1.75, 14, 0.175, 1.75), 272_000),
		gemini("gemini-4-argon", perMillion(4, 20, 0.20, 4)),
		gemini("gemini-4-carbon", perMillion(4, 20, 0.20, 4)),
		gemini("gemini-4-neon", perMillion(3, 15, 0.15, 3)),
		gemini("gemini-4-hydrogen", perMillion(1.50, 7.50, 0.075, 1.50)),
		gemini("gemini-3.8-flash", perMillion(1.50, 7.50, 0.15, 1.50)),
		gemini("gemini-3.5-flash", perMillion(1.50, 9, 0.15, 1.50)),
		gemini("gemini-3.5-flash-lite", perMillion(0.30, 2.50, 0.03, 0.30)),
		pro,
	}
}
