package forge_test

import "testing"

func TestAGoalHoldsForWorkAndNotForAReview(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("goal", "the sum is right")
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
		w.run(w.Pushed(pull, writer), reviewed()...).want("success")
		w.set("prompt", "Fix the sum.")
		contains(t, w.run(w.Scheduled(), say("Done."), say("IMPOSSIBLE: no numbers")).want("goal_unmet").summary, "no numbers")
	})
}

func TestALimitIsNamedAsTheJobsOption(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("max-turns", "1", "prompt", "Read.")
		contains(t, w.run(w.Scheduled(), read("sum.txt")).want("max_turns").Stderr, "raise the job's option max-turns")
	})
}

func TestNoInputLoosensThePolicy(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.project.Policy("limits.max_turns = 1\nsandbox.allow_network = false\n")
		w.set("max-turns", "50", "prompt", "Read.")
		contains(t, w.run(w.Scheduled(), read("sum.txt")).want("max_turns").Stderr, "the most that the policy allows")
		w.set("allow-hosts", "a.example")
		contains(t, w.run(w.Scheduled()).want("usage_error").summary, "is not allowed")
	})
}
