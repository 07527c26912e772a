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
	GitLab  initGitLab  `cmd:"" name:"gitlab" help:"Write a pipeline that reviews merge requests, or one that answers mentions."`
	Gitea   initGitea   `cmd:"" help:"Write a workflow for mentions and reviews on Gitea or Forgejo."`
	Jenkins initJenkins `cmd:"" help:"Write a Jenkinsfile that reviews changes and runs tasks."`
}

type pipelineFlags struct {
	Dir string `short:"d" placeholder:"DIR" help:"A folder of the repository. Default: the current folder."`
}

const (
	actionPattern  = `\w[\w.-]*/[\w./-]+@[\w./+-]+`
	finishWorkflow = "Set setup and verify to your project's commands, name your CI's workflows under workflow_run, and commit to the default branch."
)

type initGitHub struct {
	pipelineFlags `embed:""`

	Action      string `placeholder:"OWNER/blitz@REF" help:"Where you host Blitz, and the tag or commit to use."`
	ForkReviews bool   `help:"Add a workflow that reviews the pull requests of forks and Dependabot, without running their code."`
}

func (c *initGitHub) Run(p *process) error {
	action := cmp.Or(c.Action, pipeline.ExampleAction)
	if !regexp.MustCompile(`^` + actionPattern + `$`).MatchString(action) {
		return usageError("--action is %q; give OWNER/NAME@REF, such as acme/blitz@v1.2.3", action)
	}
	next := []string{
		"Add the secret ANTHROPIC_API_KEY.",
		`Turn on "Allow GitHub Actions to create and approve pull requests" in Settings > Actions > General.`,
		finishWorkflow,
	}
	if c.Action == "" {
		next = append([]string{"Replace " + action + " with where you host Blitz."}, next...)
	}
	return c.write(p, pipeline.GitHub(action, c.ForkReviews), next...)
}

type initGitea struct {
	pipelineFlags `embed:""`

	Action string `placeholder:"URL/OWNER/blitz@REF" help:"Where you host Blitz, and the tag or commit to use. Without a URL, the server's default for actions applies."`
}

func (c *initGitea) Run(p *process) error {
	action := cmp.Or(c.Action, pipeline.ExampleAction)
	if !regexp.MustCompile(`^(https?://[\w.:-]+/)?` + actionPattern + `$`).MatchString(action) {
		return usageError("--action is %q; give [URL/]OWNER/NAME@REF, such as https://git.example.com/acme/blitz@v1.2.3", action)
	}
	next := []string{
		"Make an account for Blitz, and add it to the repository as an administrator.",
		"Add the secrets ANTHROPIC_API_KEY and BLITZ_TOKEN, that account's token with the scopes write:repository, write:issue and read:user.",
		finishWorkflow,
	}
	if c.Action == "" {
		next = append([]string{"Replace " + action + " with where you host Blitz, as a whole URL."}, next...)
	}
	return c.write(p, pipeline.Gitea(action, os.DirFS(c.top(p))), next...)
}

type initGitLab struct {
	pipelineFlags `embed:""`

	Image    string `placeholder:"IMAGE" help:"An image that has blitz, git and bash."`
	Mentions bool   `help:"Write the pipeline of a new project that answers the mentions of others."`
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
	if c.Mentions {
		next = append(next,
			"Keep this project for Blitz alone, since every comment starts its pipeline. Create a pipeline trigger token in Settings > CI/CD.",
			"In each project that should have Blitz, add a webhook for comment, issue and merge request events, to "+
				"https://GITLAB/api/v4/projects/ID/ref/main/trigger/pipeline?token=TRIGGER-TOKEN, with this project's id and default branch.")
	} else {
		next = append(next,
			"Have your own jobs run in merge request pipelines: the review joins those, and starts none by itself.",
			"For @blitz in comments, run blitz init gitlab --mentions in a new, empty project.")
	}
	return c.write(p, pipeline.GitLab(image, c.Mentions), next...)
}

type initJenkins struct {
	pipelineFlags `embed:""`
}

func (c *initJenkins) Run(p *process) error {
	return c.write(p, pipeline.Jenkins(), "Add the secret text credentials anthropic-api-key and blitz-forge-token.", "Install blitz on the agents, and make a multibranch pipeline.")
}

// top is the top of the repository or, outside one, the folder itself.
func (f pipelineFlags) top(p *process) string {
	if repo, err := git.Find(p.path(f.Dir)); err == nil {
		return repo.WorkTree
	}
	return p.path(f.Dir)
}

// write makes the files that are missing, at the top of the repository, and shows
// what it would have put in those that exist.
func (f pipelineFlags) write(p *process, files []pipeline.File, next ...string) error {
	if _, err := os.Stat(p.path(f.Dir)); err != nil {
		return usageError("--dir: %w", err)
	}
	root, err := os.OpenRoot(f.top(p))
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
			fmt.Fprint(p.stdout, cmp.Or(file.Addition, file.Text))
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
