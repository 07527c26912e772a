# Jobs for Blitz. Include this file, and extend the ones that you want:
#
#   blitz-review:
#     extends: .blitz-review
#
# Each needs BLITZ_GITLAB_TOKEN and a model's key as masked variables, and an
# image, or a runner, that has blitz, git and bash. See docs/gitlab.md.

.blitz:
  image: $BLITZ_IMAGE
  # Blitz's own limit is 20 minutes, after which it needs time to report.
  timeout: 30 minutes
  script:
    - blitz ci gitlab
  artifacts:
    when: always
    expire_in: 1 week
    # The transcript holds what the agent read, confidential issues too.
    access: developer
    paths:
      - blitz-artifacts/

# Reviews each push to a merge request.
.blitz-review:
  extends: .blitz
  needs: []
  interruptible: true
  resource_group: blitz-review-$CI_MERGE_REQUEST_IID
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

# Answers mentions, labels and assignments. It belongs in a project of its own,
# whose pipeline the other projects' webhooks trigger.
.blitz-mention:
  extends: .blitz
  variables:
    GIT_STRATEGY: none
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger"

# Runs BLITZ_PROMPT on a schedule, or when someone starts a pipeline by hand.
.blitz-prompt:
  extends: .blitz
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
