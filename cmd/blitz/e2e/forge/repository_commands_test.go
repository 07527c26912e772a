package forge_test

import "testing"

func TestARepositoryGivesItsOwnSetupAndVerifyOnceTrusted(t *testing.T) {
	settings := files{".gitignore": "installed\n", ".blitz/settings.toml": "[ci]\nsetup = ['touch installed']\nverify = ['test -e installed && sh check.sh']\n"}
	onBoth(t, settings, func(t *testing.T, w *world) {
		ask := func() []string { return w.Ask(w.Issue(writer, "Broken", ""), writer, "@blitz fix") }
		contains(t, w.run(ask(), write("other.txt", "other\n"), say("Done.")).want("success").String(), "ci.verify")
		lacks(t, w.proposed().Body, "check.sh")

		w.set("trust-project", "true", "verify", "test -e sum.txt")
		w.run(ask(), fix(), say("Fixed.")).want("success")
		contains(t, w.proposed().Body, "`test -e installed && sh check.sh` failed (exit code 1) before the agent started, and passed")

		// The pipeline's check still holds, and the comment names the one that failed.
		w.run(ask(), shell("rm sum.txt"), say("Removed."), say("It stays removed.")).want("verify_failed")
		contains(t, w.proposed().Body, "With its change, `test -e sum.txt` failed")
	})
}
