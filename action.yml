name: Blitz
description: A coding agent that answers, reviews and opens pull requests, under a cost cap.
branding:
  icon: zap
  color: yellow

inputs:
  anthropic-api-key:
    description: The key for Anthropic's models.
  openai-api-key:
    description: The key for OpenAI's models, or for a compatible gateway.
  gemini-api-key:
    description: The key for Gemini.
  github-token:
    description: The token that reads, comments and pushes. What the default one pushes starts no CI.
    default: ${{ github.token }}
  binary:
    description: An installed Blitz to run, as a path or a name on PATH. Nothing is then downloaded or built.
  release-token:
    description: A token that can read the action's own repository, if that is private or on Gitea. By default, github-token.
  keep-page:
    description: Keep the session's page as an artifact, for all who can read the repository's runs. It shows what the agent read.
    default: "true"
  model:
    description: PROVIDER/MODEL. By default, that of the first provider with a key.
  fallback-model:
    description: The model to use when the first is unavailable.
  effort:
    description: How much the model should reason.
  service-tier:
    description: flex is slower and half price, at OpenAI and Gemini. By default, standard.
  base-url:
    description: The address of a gateway for the model's provider.
  price-as:
    description: A known model whose prices apply to a gateway's alias.
  trigger-phrase:
    description: The word that calls Blitz.
    default: "@blitz"
  label:
    description: The label that hands Blitz an issue, or asks for a review.
    default: blitz
  assignee:
    description: The account whose assignment does the same.
  prompt:
    description: A fixed task, run on every event of the workflow in place of the other triggers.
  instructions:
    description: Text added to the agent's instructions, such as what a review should look for.
  allowed-users:
    description: People without write access who may ask, and get read-only answers. A * is everyone.
  allowed-bots:
    description: The bots that may ask.
  fork-reviews:
    description: Review the pull requests of people without write access.
    default: "false"
  max-reviews:
    description: How many reviews such a person's pull request gets.
    default: "3"
  setup:
    description: Commands that install dependencies, with the network and without keys. They never run on a fork's code.
  verify:
    description: Commands that a change must pass.
  protect:
    description: Globs, one a line, of files that verify always sees as they were before the agent started.
  json-schema:
    description: A JSON Schema, or its file on the base branch, that the answer must meet.
  max-cost-usd:
    description: The most that the run may spend.
    default: "2"
  timeout:
    description: The longest that the run may take.
    default: 20m
  max-turns:
    description: The most model calls that the run may make.
  allow:
    description: Further permission rules for work, one a line.
  deny:
    description: Permission rules that always deny, one a line.
  allow-hosts:
    description: Hosts that the agent's commands may reach.
  pass-env:
    description: Variables that commands may see although they look secret.
  expose:
    description: Blocked files, such as .env, that commands may read, one a line. Their values stay masked.
  mcp-config:
    description: MCP servers for work on the repository's own branches, as JSON or as its file on the base branch.
  trust-project:
    description: Apply the base branch's settings that need trust, such as hooks, to work on the repository's own branches.
    default: "false"
  allow-paths:
    description: Patterns of the workflow and settings files that a change may touch, one a line.
  max-patch-bytes:
    description: The size of the largest patch that is published.
    default: "1048576"
  branch:
    description: The branch for a prompt's changes, which later runs update. By default, blitz/ and the workflow's name.
  signed-commits:
    description: Commit through GitHub's API, which signs.
    default: "false"
  dry-run:
    description: Do the work, but post and push nothing.
    default: "false"
  goal:
    description: "A judge must find this met; until then the agent is sent back, 10 times at most."
  escalate-to:
    description: "If the turn fails, this model starts over, within the same cap. Repeatable."
  fail-on:
    description: "Fail a review's job while a finding of this severity or above is open: low, medium, high or critical."
  max-rounds:
    description: "How often Blitz answers reviews and mends failed checks on its own pull request unasked. 0 turns that off. The default is 3."
  max-thread-cost-usd:
    description: "Blitz starts no such round once its jobs on the pull request have cost this much. The default is 10."
  models:
    description: "The models that a comment may choose with --model."
  max-asked-cost-usd:
    description: "The highest cap that a comment may ask for with --max-cost-usd. The default is max-cost-usd."
  labels:
    description: "The labels that the agent may add to a thread, one a line."

outputs:
  status:
    description: skipped, success, or how the run failed, such as max_cost or verify_failed.
    value: ${{ steps.blitz.outputs.status }}
  result:
    description: The agent's last text.
    value: ${{ steps.blitz.outputs.result }}
  structured-result:
    description: The answer as JSON, with json-schema.
    value: ${{ steps.blitz.outputs.structured-result }}
  cost-usd:
    description: What the run cost.
    value: ${{ steps.blitz.outputs.cost-usd }}
  session-id:
    description: The id of the session.
    value: ${{ steps.blitz.outputs.session-id }}
  branch:
    description: The branch that was pushed to.
    value: ${{ steps.blitz.outputs.branch }}
  pull-request-url:
    description: The pull request that was opened or updated.
    value: ${{ steps.blitz.outputs.pull-request-url }}
  transcript:
    description: The path of the session's transcript.
    value: ${{ steps.blitz.outputs.transcript }}
  page:
    description: The path of the session as one HTML page.
    value: ${{ steps.blitz.outputs.page }}
  verdict:
    description: After a review, looks_good or needs_work.
    value: ${{ steps.blitz.outputs.verdict }}
  patch:
    description: The path of the change as a patch.
    value: ${{ steps.blitz.outputs.patch }}

# Inputs reach programs only as variables, never as part of a script.
runs:
  using: composite
  steps:
    - id: release
      name: Download this release of Blitz
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" download
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INSTALLED: ${{ inputs.binary }}
        RELEASE_TOKEN: ${{ inputs.release-token }}
        JOB_TOKEN: ${{ inputs.github-token }}

    - id: build
      name: Build Blitz, since this ref has no release
      if: steps.release.outputs.binary == ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" build

    - id: blitz
      name: Run Blitz
      shell: bash
      # With exec, the signal of a cancelled job reaches Blitz, which then reports.
      run: exec "$BINARY" action
      env:
        BINARY: ${{ steps.release.outputs.binary || steps.build.outputs.binary }}
        INPUT_BUILT_IN_IDENTITY: ${{ inputs.github-token == github.token }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_GEMINI_API_KEY: ${{ inputs.gemini-api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_FALLBACK_MODEL: ${{ inputs.fallback-model }}
        INPUT_EFFORT: ${{ inputs.effort }}
        INPUT_SERVICE_TIER: ${{ inputs.service-tier }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_PRICE_AS: ${{ inputs.price-as }}
        INPUT_TRIGGER_PHRASE: ${{ inputs.trigger-phrase }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_ASSIGNEE: ${{ inputs.assignee }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_INSTRUCTIONS: ${{ inputs.instructions }}
        INPUT_ALLOWED_USERS: ${{ inputs.allowed-users }}
        INPUT_ALLOWED_BOTS: ${{ inputs.allowed-bots }}
        INPUT_FORK_REVIEWS: ${{ inputs.fork-reviews }}
        INPUT_MAX_REVIEWS: ${{ inputs.max-reviews }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_PROTECT: ${{ inputs.protect }}
        INPUT_JSON_SCHEMA: ${{ inputs.json-schema }}
        INPUT_MAX_COST_USD: ${{ inputs.max-cost-usd }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_MAX_TURNS: ${{ inputs.max-turns }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_DENY: ${{ inputs.deny }}
        INPUT_ALLOW_HOSTS: ${{ inputs.allow-hosts }}
        INPUT_PASS_ENV: ${{ inputs.pass-env }}
        INPUT_EXPOSE: ${{ inputs.expose }}
        INPUT_MCP_CONFIG: ${{ inputs.mcp-config }}
        INPUT_TRUST_PROJECT: ${{ inputs.trust-project }}
        INPUT_ALLOW_PATHS: ${{ inputs.allow-paths }}
        INPUT_MAX_PATCH_BYTES: ${{ inputs.max-patch-bytes }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_SIGNED_COMMITS: ${{ inputs.signed-commits }}
        INPUT_GOAL: ${{ inputs.goal }}
        INPUT_ESCALATE_TO: ${{ inputs.escalate-to }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_MAX_ROUNDS: ${{ inputs.max-rounds }}
        INPUT_MAX_THREAD_COST_USD: ${{ inputs.max-thread-cost-usd }}
        INPUT_MODELS: ${{ inputs.models }}
        INPUT_MAX_ASKED_COST_USD: ${{ inputs.max-asked-cost-usd }}
        INPUT_LABELS: ${{ inputs.labels }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}

    - name: Keep a change that reached no branch
      if: always() && steps.blitz.outputs.patch != '' && steps.blitz.outputs.branch == '' && github.server_url == 'https://github.com'
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: blitz-patch-${{ steps.blitz.outputs.session-id }}
        path: ${{ steps.blitz.outputs.patch }}

    # Gitea and Enterprise Server refuse this version, so their workflows upload the page themselves.
    - name: Keep the session's page
      if: always() && inputs.keep-page == 'true' && steps.blitz.outputs.page != '' && github.server_url == 'https://github.com'
      continue-on-error: true
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: blitz-page-${{ steps.blitz.outputs.session-id }}
        path: ${{ steps.blitz.outputs.page }}
