//go:build interop

package forge_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	client "gitlab.com/gitlab-org/api/client-go/v3"
	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/ci/gitlab"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/kit/env"
)

func gitlabClientDir(t *testing.T) string {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "gitlab.com/gitlab-org/api/client-go/v3").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(dir))
}

// clientTypes gives, for each call, the types in which GitLab's own client has its options and its answer.
func clientTypes() map[string][2]any {
	types := map[string][2]any{
		"GET user":                        {nil, client.User{}},
		"GET users/*":                     {nil, client.User{}},
		"GET personal_access_tokens/self": {nil, client.PersonalAccessToken{}},
		"GET projects/*":                  {nil, client.Project{}},

		"GET projects/*/members/all/*":                 {nil, client.ProjectMember{}},
		"GET projects/*/issues/*":                      {nil, client.Issue{}},
		"GET projects/*/merge_requests/*":              {nil, client.MergeRequest{}},
		"GET projects/*/merge_requests":                {client.ListProjectMergeRequestsOptions{}, []client.MergeRequest{}},
		"POST projects/*/merge_requests":               {client.CreateMergeRequestOptions{}, client.MergeRequest{}},
		"PUT projects/*/merge_requests/*":              {client.UpdateMergeRequestOptions{}, client.MergeRequest{}},
		"GET projects/*/merge_requests/*/versions":     {client.GetMergeRequestDiffVersionsOptions{}, []client.MergeRequestDiffVersion{}},
		"POST projects/*/merge_requests/*/discussions": {client.CreateMergeRequestDiscussionOptions{}, client.Discussion{}},
		"GET projects/*/pipelines/*/jobs":              {client.ListJobsOptions{}, []client.Job{}},
		"GET projects/*/jobs/*/trace":                  {nil, nil},
	}
	for _, thread := range []string{" projects/*/issues/*", " projects/*/merge_requests/*"} {
		types["GET"+thread+"/discussions"] = [2]any{client.ListOptions{}, []client.Discussion{}}
		types["GET"+thread+"/notes"] = [2]any{client.ListIssueNotesOptions{}, []client.Note{}}
		types["GET"+thread+"/notes/*"] = [2]any{nil, client.Note{}}
		types["GET"+thread+"/resource_label_events"] = [2]any{client.ListLabelEventsOptions{}, []client.LabelEvent{}}
		types["POST"+thread+"/notes"] = [2]any{client.CreateIssueNoteOptions{}, client.Note{}}
		types["PUT"+thread+"/notes/*"] = [2]any{client.UpdateIssueNoteOptions{}, client.Note{}}
		types["POST"+thread+"/discussions/*/notes"] = [2]any{client.AddIssueDiscussionNoteOptions{}, client.Note{}}
	}
	return types
}

func decodeStrictly(data []byte, like any) error {
	if like == nil || len(data) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(reflect.New(reflect.TypeOf(like)).Interface())
}

// checkAgainstGitLabsClient holds paths, parameters, requests and the fake's answers to the client's source and types.
func checkAgainstGitLabsClient(t *testing.T, calls []*forgetest.Call) {
	sources, _ := filepath.Glob(filepath.Join(gitlabClientDir(t), "*.go"))
	known := map[string]bool{}
	literal := regexp.MustCompile(`route\("([^"]+)"\)`)
	for _, source := range sources {
		for _, match := range literal.FindAllStringSubmatch(readFile(t, source), -1) {
			known[shape(match[1])] = true
		}
	}
	types := clientTypes()
	used := map[string]bool{}
	for _, call := range calls {
		name := call.Method + " " + shape(call.Route)
		pair, listed := types[name]
		used[name] = true
		if !listed || !known[shape(call.Route)] {
			t.Errorf("GitLab's client has no %s", name)
			continue
		}
		for key := range call.URL.Query() {
			named := func(f reflect.StructField) bool { return strings.HasPrefix(f.Tag.Get("url"), key+",") }
			if !slices.ContainsFunc(slices.Concat(reflect.VisibleFields(reflect.TypeOf(pair[0])), reflect.VisibleFields(reflect.TypeFor[client.ListOptions]())), named) {
				t.Errorf("%s has no parameter %s", name, key)
			}
		}
		if err := decodeStrictly(call.Body, pair[0]); err != nil {
			t.Errorf("%s %s: %v", name, call.Body, err)
		}
		if err := decodeStrictly(call.Response, pair[1]); err != nil {
			t.Errorf("the fake's answer to %s: %v", name, err)
		}
	}
	t.Logf("%d calls of %d operations", len(calls), len(used))
}

func TestInteropGitLabsSampleWebhooksAreTakenOrSkipped(t *testing.T) {
	w := on(t, forgetest.GitLab, nil)
	issue := w.Issue(writer, "Broken", "@blitz why?")
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	for name, thread := range map[string]*forgetest.Thread{
		"note_issue": issue, "note_merge_request": pull, "issue": issue,
		"merge_request": nil, "note_commit": nil, "note_snippet": nil, "emoji_issue": nil, "push": nil,
	} {
		var payload map[string]any
		readJSON(t, &payload, gitlabClientDir(t), "testdata", "webhooks", name+".json")
		put := func(part, key string, value any) {
			if object, ok := payload[part].(map[string]any); ok {
				object[key] = value
			}
		}
		put("project", "id", 7)
		put("issue", "iid", issue.Number)
		put("merge_request", "iid", pull.Number)
		put("object_attributes", "iid", pull.Number)
		if thread != nil {
			note := w.Say(thread, writer, "@blitz why?")
			put("object_attributes", "id", note.ID)
			put("object_attributes", "iid", thread.Number)
			put("object_attributes", "discussion_id", "")
		}
		data, _ := json.Marshal(payload)
		event := append(w.Opened(issue), "TRIGGER_PAYLOAD="+w.project.Write(filepath.Join(w.project.Home, "payload"), string(data)))
		t.Log(name)
		if thread == nil {
			w.run(event).skipped("the webhook is not about")
		} else {
			w.run(event, say("Because.")).want("success")
		}
	}
}

func TestInteropTheTemplateRunsUnderGitLabCILocal(t *testing.T) {
	blitztest.Need(t, "rsync", "apt-get install rsync")
	// Newer versions need Node.js 22.
	program := filepath.Join(blitztest.NPMPackage(t, "gitlab-ci-local", "4.62.0"), "..", ".bin", "gitlab-ci-local")
	// A shell runner ignores the image, but this program would take a container's paths from it.
	template := strings.Replace(gitlab.Template, "  image: $BLITZ_IMAGE\n", "", 1)
	pipeline := "include:\n  - local: blitz.gitlab-ci.yml\nreview:\n  extends: .blitz-review\nmention:\n  extends: .blitz-mention\n" +
		"tidy:\n  extends: .blitz-prompt\n  variables:\n    BLITZ_PROMPT: Tidy up.\n"
	w := newWorld(t, forgetest.GitLab, files{".gitlab-ci.yml": pipeline, "blitz.gitlab-ci.yml": template, ".gitignore": ".gitlab-ci-local\nblitz-artifacts\n"})
	w.project.Git("remote", "set-url", "origin", w.URL+"/"+forgetest.Repository+".git")
	run := func(job string, variables env.List) {
		t.Helper()
		values := map[string]string{}
		for _, entry := range variables {
			name, value, _ := strings.Cut(entry, "=")
			values[name] = value
		}
		data, _ := yaml.Marshal(values)
		w.project.Write(".git/variables.yml", string(data))
		cmd := exec.Command(program, "--shell-isolation", "--variables-file", ".git/variables.yml")
		path, _ := exec.LookPath("node")
		cmd.Dir = w.project.Dir
		cmd.Env = w.project.Env.With("PATH", filepath.Dir(blitztest.Binary(t))+":"+filepath.Dir(path)+":"+w.project.Env.Get("PATH"))
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Count(string(out), "PASS") != 1 {
			t.Fatalf("%v\n%s", err, out)
		}
		contains(t, w.project.Read(".gitlab-ci-local/artifacts/"+job+"/blitz-artifacts/outputs.json"), `"status": "success"`)
	}
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	issue := w.Issue(writer, "Broken", "")
	run("review", slices.Concat(w.model(reviewed(finding("a.txt", 1, "Wrong", nil))...).Env(), w.Pushed(pull, writer)))
	blitztest.Equal(t, "inline comments", len(inline(pull)), 1)
	run("mention", slices.Concat(w.model(fix(), say("Fixed.")).Env(), w.Ask(issue, writer, "@blitz fix")))
	contains(t, w.proposed().Body, "Closes #2")
	run("tidy", slices.Concat(w.model(fix(), say("Tidied.")).Env(), w.Scheduled()))
	blitztest.Equal(t, "branch", w.proposed().Branch, "blitz/nightly-tidy")
}
