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

	"github.com/blitz-runner/blitz/ci/forgetest"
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

		"GET projects/*/members/all/*":                  {nil, client.ProjectMember{}},
		"GET projects/*/issues/*":                       {nil, client.Issue{}},
		"GET projects/*/merge_requests/*":               {nil, client.MergeRequest{}},
		"GET projects/*/merge_requests":                 {client.ListProjectMergeRequestsOptions{}, []client.MergeRequest{}},
		"POST projects/*/merge_requests":                {client.CreateMergeRequestOptions{}, client.MergeRequest{}},
		"PUT projects/*/merge_requests/*":               {client.UpdateMergeRequestOptions{}, client.MergeRequest{}},
		"GET projects/*/merge_requests/*/versions":      {client.GetMergeRequestDiffVersionsOptions{}, []client.MergeRequestDiffVersion{}},
		"POST projects/*/merge_requests/*/discussions":  {client.CreateMergeRequestDiscussionOptions{}, client.Discussion{}},
		"PUT projects/*/merge_requests/*/discussions/*": {client.ResolveMergeRequestDiscussionOptions{}, client.Discussion{}},
		"PUT projects/*/issues/*":                       {client.UpdateIssueOptions{}, client.Issue{}},
		"GET projects/*/uploads/*/*":                    {nil, nil},
		"GET projects/*/pipelines/*/jobs":               {client.ListJobsOptions{}, []client.Job{}},
		"GET projects/*/jobs/*/trace":                   {nil, nil},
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
			// Some routes serve both projects and groups.
			if rest, shared := strings.CutPrefix(match[1], "%s/%s/"); shared {
				known[shape("projects/%s/"+rest)] = true
			}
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
