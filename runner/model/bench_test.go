package model_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
)

func (c *conversation) grow(steps int) {
	for i := range steps {
		call := &model.Call{WireID: fmt.Sprint("call_", i), Name: "read_file", Args: []byte(`{"path":"` + strings.Repeat("p", 200) + `"}`)}
		c.add(&model.Message{Role: model.Assistant, Blocks: []model.Block{{Text: "Reading."}, {Call: call}}})
	}
}

func (c *conversation) ask() {
	if _, err := c.model.Provider.Generate(c.t.Context(), &c.Request); err != nil {
		c.t.Fatal(err)
	}
}

func TestAStepDoesNotEncodeTheHistoryAgain(t *testing.T) {
	for _, api := range fake.APIs() {
		c, _ := replay(t, api, fake.Say("ok"))
		short := testing.AllocsPerRun(5, c.ask)
		c.grow(1000)
		if long := testing.AllocsPerRun(5, c.ask); long > short+200 {
			t.Errorf("%s: a step allocates %.0f times after 1,000 steps, and %.0f times at first", api, long, short)
		}
	}
}

func BenchmarkTwentyThousandDeltas(b *testing.B) {
	for _, api := range fake.APIs() {
		b.Run(string(api), func(b *testing.B) {
			c, _ := replay(b, api, fake.Reply{Text: strings.Repeat("word ", 20_000), DeltaBytes: 5})
			c.OnText = func(string) {}
			b.ReportAllocs()
			for b.Loop() {
				c.ask()
			}
		})
	}
}

func BenchmarkStep(b *testing.B) {
	for _, api := range fake.APIs() {
		for _, steps := range []int{1, 100, 1000} {
			b.Run(fmt.Sprintf("%s/after=%d", api, steps), func(b *testing.B) {
				c, _ := replay(b, api, fake.Say("ok"))
				c.grow(steps)
				c.ask()
				b.ReportAllocs()
				for b.Loop() {
					c.ask()
				}
			})
		}
	}
}
