//go:build interop

package forge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// openAPI is a description, or a part of one.
type openAPI map[string]any

// at follows keys, and references between them.
func (d openAPI) at(node any, keys ...string) map[string]any {
	object, _ := node.(map[string]any)
	if ref, ok := object["$ref"].(string); ok {
		object = d.at(map[string]any(d), strings.Split(ref, "/")[1:]...)
	}
	if len(keys) == 0 {
		return object
	}
	return d.at(object[keys[0]], keys[1:]...)
}

// strict turns an OpenAPI 3.0 schema into a JSON Schema that refuses unknown
// fields. With partial, as for the fake's answers, fields may be missing.
func (d openAPI) strict(node any, partial bool, depth int) map[string]any {
	from := d.at(node)
	to := map[string]any{}
	if depth == 0 {
		return to
	}
	for key, value := range from {
		switch key {
		case "type", "enum":
			to[key] = value
			if key == "type" && from["nullable"] == true {
				to[key] = []any{value, "null"}
			}
		case "required":
			if !partial {
				to[key] = value
			}
		case "items":
			to[key] = d.strict(value, partial, depth-1)
		case "properties":
			properties := map[string]any{}
			for name, property := range value.(map[string]any) {
				properties[name] = d.strict(property, partial, depth-1)
			}
			to[key] = properties
			to["additionalProperties"] = false
		}
	}
	return to
}

func (d openAPI) validate(content any, partial bool, data []byte) error {
	schema := d.at(content, "content", "application/json", "schema")
	if schema == nil {
		return fmt.Errorf("no JSON is described")
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", d.strict(schema, partial, 6)); err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return compiler.MustCompile("schema.json").Validate(value)
}

// checkAgainstOpenAPI holds each request to GitHub's description, and the
// fake's answers too, so that the fields that Blitz reads are real ones.
func checkAgainstOpenAPI(t *testing.T, path string, calls []*forgetest.Call) {
	var d openAPI
	readJSON(t, &d, path)
	operations := map[string]map[string]any{}
	for route, methods := range d.at(d["paths"]) {
		for method, operation := range d.at(methods) {
			operations[strings.ToUpper(method)+" "+shape(route)] = d.at(operation)
		}
	}
	if d.validate(operations["POST repos/*/*/pulls/*/reviews"]["requestBody"], false, []byte(`{"comments":[{"path":"a","body":"b","row":1}]}`)) == nil {
		t.Fatal("the check accepts an unknown field")
	}
	used := map[string]bool{}
	for _, call := range calls {
		// Neither is part of the REST API.
		if call.Route == graphQLRoute || strings.HasPrefix(call.Route, "/user-attachments/") {
			continue
		}
		name := call.Method + " " + shape(call.Route)
		operation := operations[name]
		used[name] = true
		if operation == nil {
			t.Errorf("GitHub has no %s", name)
			continue
		}
		parameters, _ := operation["parameters"].([]any)
		for key := range call.URL.Query() {
			if !slices.ContainsFunc(parameters, func(p any) bool { return d.at(p)["name"] == key && d.at(p)["in"] == "query" }) {
				t.Errorf("%s has no parameter %s", name, key)
			}
		}
		if len(call.Body) > 0 {
			if err := d.validate(operation["requestBody"], false, call.Body); err != nil {
				t.Errorf("%s %s: %v", name, call.Body, err)
			}
		}
		response := d.at(operation, "responses", strconv.Itoa(call.Status))
		if response == nil {
			t.Errorf("%s never answers %d", name, call.Status)
		} else if err := d.validate(response, true, call.Response); err != nil && len(call.Response) > 0 {
			t.Errorf("the fake's answer to %s: %v", name, err)
		}
	}
	t.Logf("%d calls of %d operations", len(calls), len(used))
}

const graphQLRoute = "/graphql"

// graphQLCheck runs each request on GitHub's schema, with no data behind it, and prints the errors of each.
const graphQLCheck = `
const { buildClientSchema, graphqlSync } = require("graphql");
const schema = buildClientSchema(require("./schema.json"), { assumeValid: true });
const requests = JSON.parse(require("fs").readFileSync(0, "utf8"));
const errors = requests.map((r) => graphqlSync({ schema, source: r.query, variableValues: r.variables }).errors ?? []);
console.log(JSON.stringify(errors.map((list) => list.join("; "))));
`

// checkAgainstGraphQL holds each query and its variables to GitHub's schema.
func checkAgainstGraphQL(t *testing.T, calls []*forgetest.Call) {
	requests := []json.RawMessage{[]byte(`{"query":"{ repository(owner: \"a\", name: \"b\") { colour } }"}`)}
	for _, call := range calls {
		if call.Route == graphQLRoute {
			requests = append(requests, call.Body)
		}
	}
	input, _ := json.Marshal(requests)
	contains(t, string(input), "markPullRequestReadyForReview", "reviewThreads", "resolveReviewThread")
	cmd := exec.Command(blitztest.Need(t, "node", "install Node.js"), "--input-type=commonjs", "--eval", graphQLCheck)
	cmd.Dir = blitztest.NPMPackage(t, "@octokit/graphql-schema", "15.26.1")
	cmd.Stdin = bytes.NewReader(input)
	out, err := cmd.CombinedOutput()
	var problems []string
	if err != nil || json.Unmarshal(out, &problems) != nil {
		t.Fatalf("node: %v\n%s", err, out)
	}
	contains(t, problems[0], "colour")
	for i, problem := range problems[1:] {
		if problem != "" {
			t.Errorf("%s: %s", requests[i+1], problem)
		}
	}
	t.Logf("%d calls", len(requests)-1)
}

// An example is one of GitHub's, aimed at the fake: only the thread's number,
// the commits, the branch and the actor are replaced.
func aimedExample(w *world, example map[string]any, issue, pull *forgetest.Thread) string {
	put := func(value any, path ...string) {
		if parent := (openAPI{}).at(example, path[:len(path)-1]...); parent != nil {
			parent[path[len(path)-1]] = value
		}
	}
	put(issue.Number, "issue", "number")
	if (openAPI{}).at(example, "issue", "pull_request") != nil {
		put(pull.Number, "issue", "number")
	}
	put(pull.Number, "pull_request", "number")
	for _, path := range [][]string{{"pull_request", "head", "sha"}, {"review", "commit_id"}, {"comment", "commit_id"}, {"workflow_run", "head_sha"}} {
		put(w.Head(pull), path...)
	}
	put(pull.Branch, "workflow_run", "head_branch")
	put(writer, "sender", "login")
	put(writer, "workflow_run", "actor", "login")
	put("main", "repository", "default_branch")
	data, _ := json.Marshal(example)
	return w.project.Write(filepath.Join(w.project.Home, "event.json"), string(data))
}

func TestInteropEveryWebhookExampleIsTakenOrSkippedWithAReason(t *testing.T) {
	var events []struct {
		Name     string
		Examples []map[string]any
	}
	readJSON(t, &events, blitztest.NPMPackage(t, "@octokit/webhooks-examples", "7.6.1"), "api.github.com", "index.json")
	handled := strings.Fields("issues issue_comment pull_request pull_request_review pull_request_review_comment workflow_run workflow_dispatch repository_dispatch push")
	for _, event := range events {
		if !slices.Contains(handled, event.Name) {
			continue
		}
		t.Run(event.Name, func(t *testing.T) {
			w := on(t, forgetest.GitHub, nil)
			issue := w.Issue(writer, "Broken", "")
			pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
			model := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
				if strings.Contains(r.Newest(), "submit_review") {
					return reviewed()[0]
				}
				return say("Done.")
			})
			w.set("dry-run", "true", "label", "bug", "assignee", "Codertocat")
			counts := map[string]int{}
			for _, example := range event.Examples {
				for _, form := range []string{"as it is", "with a mention", "with a prompt"} {
					variables := slices.Concat(model.Env(), w.Env(), []string{"GITHUB_EVENT_NAME=" + event.Name})
					if form == "with a prompt" {
						variables = append(variables, "INPUT_PROMPT=Look.")
					}
					for _, part := range []string{"issue", "comment", "review"} {
						if text := (openAPI{}).at(example, part); text != nil && form == "with a mention" {
							text["body"] = "@blitz why?"
						}
					}
					j := w.runWith(append(variables, "GITHUB_EVENT_PATH="+aimedExample(w, example, issue, pull)))
					status := j.outputs["status"]
					action := fmt.Sprint(example["action"])
					counts[status]++
					written := slices.Contains([]string{"created", "submitted"}, action) || event.Name == "issues" && action == "opened"
					switch {
					case status == "skipped" && (form == "with a mention" && written || action == "synchronize"):
						t.Errorf("%s %s was skipped\n%s", action, form, j)
					case status != "success" && !regexp.MustCompile(`::notice::Blitz skipped this event: \w.+`).MatchString(j.Stdout):
						t.Errorf("%s %s was neither taken nor skipped\n%s", action, form, j)
					}
				}
			}
			t.Logf("%d examples in 3 forms: %v", len(event.Examples), counts)
		})
	}
}

func TestInteropActionlintPassesOnEveryWorkflow(t *testing.T) {
	blitztest.Need(t, "actionlint", "micromamba install -c conda-forge actionlint")
	root := blitztest.Root(t)
	// In a repository whose root is the action, actionlint also checks the inputs and outputs that are used.
	p := blitztest.New(t, blitztest.Files{"action.yml": readFile(t, root, "action.yml")})
	own, _ := filepath.Glob(filepath.Join(root, ".github", "workflows", "*.yml"))
	for _, path := range own {
		p.Write(".github/workflows/"+filepath.Base(path), readFile(t, path))
	}
	examples := regexp.MustCompile("(?s)```yaml\n(name: .*?)```").FindAllStringSubmatch(readFile(t, root, "docs", "github.md"), -1)
	for i, example := range examples {
		p.Write(fmt.Sprintf(".github/workflows/example-%d.yml", i), strings.ReplaceAll(example[1], "OWNER/blitz@REF", "./"))
	}
	p.Commit()
	cmd := exec.Command("actionlint")
	cmd.Dir = p.Dir
	if out, err := cmd.CombinedOutput(); err != nil || len(examples) == 0 {
		t.Errorf("%d examples: %v\n%s", len(examples), err, out)
	}
}
