// Package pipeline holds the pipeline files that blitz init writes.
package pipeline

import (
	_ "embed" // for the files
	"io/fs"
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
	//go:embed gitlab-addition.yml
	gitlabAddition string
	//go:embed gitlab-mentions.yml
	gitlabMentions string
	//go:embed gitea.yml
	giteaWorkflow string
	//go:embed Jenkinsfile
	jenkinsfile string
)

// A File has a path below the top of a repository.
type File struct {
	Path, Text string
	// Addition, if set, is what a file that exists needs in place of Text.
	Addition string
}

// GitHub returns the workflow that uses an action and, with forks, the one that
// follows it to review the pull requests that get no secrets.
func GitHub(action string, forks bool) []File {
	files := []File{{Path: ".github/workflows/blitz.yml", Text: strings.ReplaceAll(workflow, ExampleAction, action)}}
	if forks {
		files = append(files, File{Path: ".github/workflows/blitz-forks.yml", Text: strings.ReplaceAll(forksWorkflow, ExampleAction, action)})
	}
	return files
}

// Gitea returns the workflow for Gitea and Forgejo. It goes beside the repository's
// others: a server reads only the first of its folders that exists, so a new one would turn them off.
func Gitea(action string, repository fs.FS) []File {
	folder := ".gitea/workflows"
	for _, known := range []string{".forgejo/workflows", ".gitea/workflows", ".github/workflows"} {
		if entries, _ := fs.ReadDir(repository, known); len(entries) > 0 {
			folder = known
			break
		}
	}
	return []File{{Path: folder + "/blitz.yml", Text: strings.ReplaceAll(giteaWorkflow, ExampleAction, action)}}
}

// GitLab returns the template, and a pipeline that uses it in an image: to review
// merge requests or, with mentions, to answer other projects' webhooks.
func GitLab(image string, mentions bool) []File {
	pipeline := File{Path: ".gitlab-ci.yml"}
	if mentions {
		pipeline.Text = strings.ReplaceAll(gitlabMentions, ExampleImage, image)
	} else {
		pipeline.Text = strings.ReplaceAll(gitlabPipeline, ExampleImage, image)
		pipeline.Addition = strings.ReplaceAll(gitlabAddition, ExampleImage, image)
	}
	return []File{{Path: ".gitlab/ci/blitz.gitlab-ci.yml", Text: gitlab.Template}, pipeline}
}

// Jenkins returns a Jenkinsfile.
func Jenkins() []File { return []File{{Path: "Jenkinsfile", Text: jenkinsfile}} }
