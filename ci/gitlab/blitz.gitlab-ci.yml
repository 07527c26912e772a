# Jobs for Blitz. Include this file, and extend the ones that you want:
#
#   blitz-review:
#     extends: .blitz-review
#
# Each needs BLITZ_GITLAB_TOKEN and a model's key as masked variables, and an
# image, or a runner, that has blitz, git and bash. See docs/gitlab.md.

.blitz:
  image: $BLITZ_IMAGE
  # Every pipeline has this stage, and GitLab starts none that has no other. So
  # a job of Blitz's alone cannot satisfy "Pipelines must succeed".
  stage: .post
  # A default before_script, hook, service or cache would bring the project's code
  # to the token, outside the sandbox. A default retry would pay twice.
  inherit:
    default: [tags]
  # The artifacts of earlier jobs could set variables, or end up in a commit.
  dependencies: []
  allow_failure: true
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

# Reviews each push to a merge request, after the other jobs. If they failed on a
# merge request of Blitz's own, it mends that. With BLITZ_FAIL_ON it gates the merge.
.blitz-review:
  extends: .blitz
  resource_group: blitz-review-$CI_MERGE_REQUEST_IID
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $BLITZ_FAIL_ON
      when: always
      allow_failure: false
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
      allow_failure: true

# Answers mentions, labels, assignments and reviews. It is the only job of a project
# of its own, whose pipeline the other projects' webhooks trigger.
.blitz-mention:
  extends: .blitz
  stage: test
  allow_failure: false
  variables:
    GIT_STRATEGY: none
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger"

# Runs BLITZ_PROMPT on a schedule, or when someone starts a pipeline by hand.
# If no other job runs then, give it one of your stages.
.blitz-prompt:
  extends: .blitz
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
