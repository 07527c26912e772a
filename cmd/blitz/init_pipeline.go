package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/ci/pipeline"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// pipelineCmds are the subcommands of init that write a pipeline's files.
type pipelineCmds struct {
	GitHub  initGitHub  `cmd:"" name:"github" help:"Write a workflow for mentions and reviews."`
	GitLab  initGitLab  `cmd:"" name:"gitlab" help:"Write a pipeline that reviews merge requests."`
	Jenkins initJenkins `cmd:"" help:"Write a Jenkinsfile that reviews changes and runs tasks."`
}

type pipelineFlags struct {
	Dir string `short:"d" placeholder:"DIR" help:"A folder of the repository. Default: the current folder."`
}

type initGitHub struct {
	pipelineFlags `embed:""`

	Action      string `placeholder:"OWNER/blitz@REF" help:"Where you host Blitz, and the tag or commit to use."`
	ForkReviews bool   `help:"Add a workflow that reviews the pull requests of forks and Dependabot, without running their code."`
}

func (c *initGitHub) Run(p *process) error {
	action := cmp.Or(c.Action, pipeline.ExampleAction)
	if !regexp.MustCompile(`^\w[\w.-]*/[\w./-]+@[\w./+-]+$`).MatchString(action) {
		return usageError("--action is %q; give OWNER/NAME@REF, such as acme/blitz@v1.2.3", action)
	}
	next := []string{
		"Add the secret ANTHROPIC_API_KEY.",
		`Turn on "Allow GitHub Actions to create and approve pull requests" in Settings > Actions > General.`,
		"Set setup and verify to your project's commands, and commit to the default branch.",
	}
	if c.Action == "" {
		next = append([]string{"Replace " + action + " with where you host Blitz."}, next...)
	}
	return c.write(p, pipeline.GitHub(action, c.ForkReviews), next...)
}

type initGitLab struct {
	pipelineFlags `embed:""`

	Image string `placeholder:"IMAGE" help:"An image that has blitz, git and bash."`
}

func (c *initGitLab) Run(p *process) error {
	image := cmp.Or(c.Image, pipeline.ExampleImage)
	if !regexp.MustCompile(`^[\w$][\w$./:@{}-]*[\w}]$`).MatchString(image) {
		return usageError("--image is %q; give a name such as %s", image, pipeline.ExampleImage)
	}
	next := []string{"Add the masked variables ANTHROPIC_API_KEY and BLITZ_GITLAB_TOKEN, an access token with the Developer role and the api scope."}
	if c.Image == "" {
		next = append(next, "Set BLITZ_IMAGE to an image that has blitz, git and bash.")
	}
	return c.write(p, pipeline.GitLab(image), next...)
}

type initJenkins struct {
	pipelineFlags `embed:""`
}

func (c *initJenkins) Run(p *process) error {
	return c.write(p, pipeline.Jenkins(), "Add the secret text credentials anthropic-api-key and blitz-forge-token.", "Install blitz on the agents, and make a multibranch pipeline.")
}

// write makes the files that are missing, at the top of the repository, and shows
// what it would have put in those that exist.
func (f pipelineFlags) write(p *process, files []pipeline.File, next ...string) error {
	top := p.path(f.Dir)
	if _, err := os.Stat(top); err != nil {
		return usageError("--dir: %w", err)
	}
	if repo, err := git.Find(top); err == nil {
		top = repo.WorkTree
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var kept []string
	for _, file := range files {
		err := create(root, file)
		existing, _ := root.ReadFile(file.Path)
		switch {
		case err == nil:
			fmt.Fprintln(p.stderr, "Wrote", file.Path)
		case !errors.Is(err, fs.ErrExist):
			return fmt.Errorf("write %s: %w", file.Path, err)
		case strings.ReplaceAll(strings.TrimPrefix(string(existing), "\ufeff"), "\r\n", "\n") == file.Text:
			fmt.Fprintln(p.stderr, file.Path, "is up to date")
		default:
			kept = append(kept, file.Path)
			fmt.Fprintln(p.stderr, file.Path, "exists. Blitz would have written:")
			fmt.Fprint(p.stdout, file.Text)
		}
	}
	fmt.Fprintln(p.stderr, "Next:\n-", strings.Join(next, "\n- "))
	if len(kept) > 0 {
		return fmt.Errorf("nothing is overwritten; merge the text above into %s yourself", strings.Join(kept, " and "))
	}
	return nil
}

func create(root *os.Root, file pipeline.File) error {
	if err := root.MkdirAll(path.Dir(file.Path), 0o777); err != nil {
		return errors.New(err.Error()) // It must not pass for the file's own existence.
	}
	out, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(file.Text)
	if err = errors.Join(err, out.Close()); err != nil {
		_ = root.Remove(file.Path) // Half a file would never be replaced.
	}
	return err
}
