name: Blitz
on:
  issues:
    types: [opened, labeled]
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, labeled, edited]
  workflow_run:
    workflows: [CI] # those whose failures Blitz mends on its own pull requests
    types: [completed]
    branches: ["blitz/**"]

permissions: {}

# Each `if` only saves starting a runner. Blitz checks the trigger and the person itself.
jobs:
  review:
    # A skipped job counts as passed, so it must not have the name of a check that you may require.
    name: ${{ github.event_name == 'pull_request' && (github.event.action != 'labeled' || github.event.label.name == 'blitz') && (github.event.action != 'edited' || github.event.changes.base) && 'review' || 'no review' }}
    if: >-
      github.event_name == 'pull_request' && (github.event.action != 'labeled' || github.event.label.name == 'blitz') &&
      (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Reviews of one pull request take turns, and so share their summary.
    concurrency: blitz-review-${{ github.event.number }}
    permissions:
      contents: read
      pull-requests: write
      actions: read # logs of failed jobs
      checks: read
      statuses: read
    steps:
      - uses: OWNER/blitz@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # To fail this check while such a finding is open:
          # fail-on: high

  # This has no concurrency group, which would drop a request that waits.
  work:
    if: >-
      github.event_name != 'pull_request' && (
        github.event.label.name == 'blitz' ||
        (github.event.action != 'labeled' &&
          contains(github.event.comment.body || github.event.review.body || format('{0} {1}', github.event.issue.title, github.event.issue.body), '@blitz')) ||
        (github.event_name == 'pull_request_review' && startsWith(github.event.pull_request.body, '<!-- blitz ')) ||
        (github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion == 'failure' &&
          github.event.workflow_run.head_repository.id == github.event.repository.id))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      issues: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/blitz@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # Your project's commands, to install its dependencies and to check a change:
          # setup: npm ci
          # verify: npm test
