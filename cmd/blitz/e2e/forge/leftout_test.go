package forge_test

import "testing"

func TestIgnoredFilesThatTheAgentMadeAreNamed(t *testing.T) {
	onBoth(t, files{".gitignore": "*.html\n"}, func(t *testing.T, w *world) {
		w.set("setup", "touch setup.html")
		issue := w.Issue(writer, "The sum", "")
		w.run(w.Ask(issue, writer, "@blitz go"), fix(), shell("touch report.html"), write("notes.html", "a\n"), say("Done.")).want("success")
		contains(t, w.status(issue), "notes.html, report.html")
		lacks(t, w.status(issue), "setup.html")
	})
}
