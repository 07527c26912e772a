name: Review forks
on:
  workflow_run:
    workflows: [Blitz]
    types: [completed]

permissions:
  contents: read
  pull-requests: write
  actions: read
  checks: read
  statuses: read

jobs:
  review:
    if: >-
      github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'skipped' &&
      (github.event.workflow_run.head_repository.id != github.event.repository.id || github.event.workflow_run.actor.login == 'dependabot[bot]')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # One at a time for each pull request, so that max-reviews counts them all.
    concurrency: blitz-review-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
    # This job has the secrets. Add no step that checks out or runs the pull request's code.
    steps:
      - uses: OWNER/blitz@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          fork-reviews: true
          max-reviews: 3
          allowed-bots: dependabot
          max-cost-usd: 0.50
