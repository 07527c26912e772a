//go:build interop

package forge_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readJSON(t *testing.T, into any, path ...string) {
	t.Helper()
	if err := json.Unmarshal([]byte(readFile(t, path...)), into); err != nil {
		t.Fatal(err)
	}
}

// recordedCalls runs tests that between them use every call of both clients,
// and returns the calls that the fakes carried out.
func recordedCalls(t *testing.T) map[forgetest.Kind][]*forgetest.Call {
	var mu sync.Mutex
	calls := map[forgetest.Kind][]*forgetest.Call{}
	observers.Store(t.Name(), func(f *forgetest.Forge) {
		mu.Lock()
		defer mu.Unlock()
		calls[f.Kind] = append(calls[f.Kind], slices.DeleteFunc(f.Calls, func(c *forgetest.Call) bool { return c.Status >= 400 })...)
	})
	t.Run("scenarios", func(t *testing.T) {
		for _, test := range []func(*testing.T){
			TestIssuesLabelsAndAssignmentsTrigger, TestAMentionOnALineIsAnsweredInItsThread, TestFindingsGoOnTheirLinesAndTheRestInTheBody,
			TestAFixedPromptReadsTheFailingLogAndWritesOnlyForOwnBranches, TestAForksPullRequestIsPinnedAndGetsAPatch,
			TestSignedCommitsKeepLinksBinariesModesAndDeletions, TestLaterRunsUpdateASchedulesBranchButKeepPeoplesWork,
			TestAPositionThatTheForgeRefusesFallsBackToTheBody, TestAnIssueBecomesAVerifiedPullRequest, TestAPersonsTokenKnowsItsOwnComments,
			TestAComparisonThatTakesTooLongStillGivesTheMergeBase, TestAPersonsUnsubmittedReviewIsNotRead,
			TestTheAgentSeesPicturesAndOtherIssuesAndProposesLabels, TestAnIssueBecomesAPullRequestThatFinishesItself,
		} {
			t.Run("", test)
		}
	})
	return calls
}

func TestInteropCallsAgreeWithTheForgesDescriptions(t *testing.T) {
	calls := recordedCalls(t)
	generated := filepath.Join(blitztest.NPMPackage(t, "@octokit/openapi", "24.0.0"), "generated")
	for _, description := range []string{"api.github.com.json", "ghes-3.17.json"} {
		t.Run(description, func(t *testing.T) {
			checkAgainstOpenAPI(t, filepath.Join(generated, description), calls[forgetest.GitHub])
		})
	}
	t.Run("GitHub's GraphQL", func(t *testing.T) { checkAgainstGraphQL(t, calls[forgetest.GitHub]) })
	t.Run("GitLab's client", func(t *testing.T) { checkAgainstGitLabsClient(t, calls[forgetest.GitLab]) })
}

// shape makes paths comparable, whatever their parameters are called.
func shape(path string) string {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, part := range parts {
		if strings.HasPrefix(part, "{") || strings.HasPrefix(part, "%") {
			parts[i] = "*"
		}
	}
	return strings.Join(parts, "/")
}
