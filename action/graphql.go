package action

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
)

// This file has what GitHub offers only through GraphQL.

// graphQL sends one query. Each of Blitz's is safe to repeat.
func (f *Forge) graphQL(ctx context.Context, query string, variables map[string]any, into any) error {
	// The endpoint is beside /api/v3 on GitHub Enterprise Server, and at the API's root otherwise.
	request, err := f.api.NewRequest(http.MethodPost, "../graphql", map[string]any{"query": query, "variables": variables})
	if err != nil {
		return err
	}
	answer := struct {
		Data   any
		Errors []struct{ Message string }
	}{Data: into}
	if _, err := f.api.Do(rest.Repeatable(ctx), request, &answer); err != nil {
		return err
	}
	if len(answer.Errors) > 0 {
		return errors.New(answer.Errors[0].Message)
	}
	return nil
}

func (f *Forge) markReady(ctx context.Context, pull *github.PullRequest) error {
	const mutation = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
	if err := f.graphQL(ctx, mutation, map[string]any{"id": pull.GetNodeID()}, nil); err != nil {
		return fmt.Errorf("mark the pull request ready: %w", err)
	}
	return nil
}

// Resolve finds the review thread by its first comment.
func (f *Forge) Resolve(ctx context.Context, t *ci.Thread, discussion string) error {
	const query = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id comments(first: 1) { nodes { fullDatabaseId } } }
  } } }
}`
	const mutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }`
	variables := map[string]any{"owner": f.owner, "name": f.repo, "number": t.Number}
	for {
		var found struct {
			Repository struct {
				PullRequest struct{ ReviewThreads reviewThreads }
			}
		}
		if err := f.graphQL(ctx, query, variables, &found); err != nil {
			return err
		}
		page := found.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			if first := thread.Comments.Nodes; len(first) > 0 && first[0].FullDatabaseID == discussion {
				return f.graphQL(ctx, mutation, map[string]any{"id": thread.ID}, nil)
			}
		}
		if !page.PageInfo.HasNextPage {
			return ci.ErrGone
		}
		variables["after"] = page.PageInfo.EndCursor
	}
}

type reviewThreads struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Nodes []struct {
		ID       string
		Comments struct {
			Nodes []struct{ FullDatabaseID string }
		}
	}
}
