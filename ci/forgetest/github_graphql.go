package forgetest

import (
	"fmt"
	"net/http"
	"strings"
)

// githubGraphQL knows the operations by their names, and does not parse them.
func (f *Forge) githubGraphQL(x *exchange) (int, any) {
	var request struct {
		Query     string
		Variables struct {
			ID     string
			Number int
		}
	}
	x.decode(&request)
	done := object{"data": object{}}
	for _, t := range f.Threads {
		if strings.Contains(request.Query, "markPullRequestReadyForReview(") && request.Variables.ID == fmt.Sprint("PR_", t.Number) {
			t.Draft = false
			return http.StatusOK, done
		}
		var nodes []object
		for _, c := range t.Comments {
			if c.Path == "" || c.ReplyTo != 0 {
				continue
			}
			id := fmt.Sprint("PRRT_", c.ID)
			if strings.Contains(request.Query, "resolveReviewThread(") && request.Variables.ID == id {
				c.Resolved = true
				return http.StatusOK, done
			}
			nodes = append(nodes, object{"id": id, "comments": object{"nodes": []object{{"fullDatabaseId": fmt.Sprint(c.ID)}}}})
		}
		if strings.Contains(request.Query, "reviewThreads(") && request.Variables.Number == t.Number {
			threads := object{"nodes": nodes, "pageInfo": object{"hasNextPage": false}}
			return http.StatusOK, object{"data": object{"repository": object{"pullRequest": object{"reviewThreads": threads}}}}
		}
	}
	return http.StatusOK, object{"errors": []object{{"message": "Could not resolve to a node"}}}
}
