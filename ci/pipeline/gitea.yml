name: Blitz
on:
  issues:
    types: [opened, labeled]
  issue_comment:
    types: [created]
  pull_request:
    types: [opened, synchronize]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  workflow_run:
    workflows: [CI] # those whose failures Blitz mends on its own pull requests
    types: [completed]

jobs:
  blitz:
    # This only saves starting a runner. Every review passes, since its event lacks the comments on lines.
    if: >-
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '@blitz')) &&
      (github.event_name != 'workflow_run' || github.event.workflow_run.conclusion == 'failure')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: OWNER/blitz@REF
        id: blitz
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # A bot account's token. The job's own cannot open a pull request.
          github-token: ${{ secrets.BLITZ_TOKEN }}
          # Blitz is built from source, which needs Go, unless the runner has it or this server has its release:
          # binary: blitz
          # release-token: ${{ secrets.BLITZ_TOKEN }}
          # Your project's commands, to install its dependencies and to check a change:
          # setup: npm ci
          # verify: npm test
      - name: Keep the session's page
        if: always() && steps.blitz.outputs.page != ''
        continue-on-error: true
        uses: actions/upload-artifact@ff15f0306b3f739f7b6fd43fb5d26cd321bd4de5 # v3.2.1; later ones refuse Gitea
        with:
          name: blitz-page
          path: ${{ steps.blitz.outputs.page }}
