// Package pipeline holds the pipeline files that blitz init writes.
package pipeline

import (
	_ "embed" // for the files
	"strings"

	"github.com/blitz-runner/blitz/ci/gitlab"
)

// What the files say until the user has named their own.
const (
	ExampleAction = "OWNER/blitz@REF"
	ExampleImage  = "registry.example.com/tools/blitz:1.2.3"
)

var (
	//go:embed github.yml
	workflow string
	//go:embed github-forks.yml
	forksWorkflow string
	//go:embed gitlab.yml
	gitlabPipeline string
	//go:embed Jenkinsfile
	jenkinsfile string
)

// A File has a path below the top of a repository.
type File struct{ Path, Text string }

// GitHub returns the workflow that uses an action and, with forks, the one that
// follows it to review the pull requests that get no secrets.
func GitHub(action string, forks bool) []File {
	files := []File{{".github/workflows/blitz.yml", strings.ReplaceAll(workflow, ExampleAction, action)}}
	if forks {
		files = append(files, File{".github/workflows/blitz-forks.yml", strings.ReplaceAll(forksWorkflow, ExampleAction, action)})
	}
	return files
}

// GitLab returns the template, and a pipeline that uses it in an image.
func GitLab(image string) []File {
	return []File{{".gitlab/ci/blitz.gitlab-ci.yml", gitlab.Template}, {".gitlab-ci.yml", strings.ReplaceAll(gitlabPipeline, ExampleImage, image)}}
}

// Jenkins returns a Jenkinsfile.
func Jenkins() []File { return []File{{"Jenkinsfile", jenkinsfile}} }
