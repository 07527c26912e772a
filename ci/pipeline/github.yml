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
    types: [opened, synchronize, reopened, ready_for_review, labeled]

permissions: {}

# Each `if` only saves starting a runner. Blitz checks the trigger and the person itself.
jobs:
  review:
    if: github.event_name == 'pull_request' && (github.event.action != 'labeled' || github.event.label.name == 'blitz')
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

  work:
    if: >-
      github.event_name != 'pull_request' && (github.event.label.name == 'blitz' || (github.event.action != 'labeled' &&
      contains(github.event.comment.body || github.event.review.body || format('{0} {1}', github.event.issue.title, github.event.issue.body), '@blitz')))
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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/blitz@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # Your project's commands, to install its dependencies and to check a change:
          # setup: npm ci
          # verify: npm test
