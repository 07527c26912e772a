include:
  - local: .gitlab/ci/blitz.gitlab-ci.yml

# The jobs that you add run in a merge request's pipeline too, beside the review.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

blitz-review:
  extends: .blitz-review
  # Remove this line once there are other jobs, so that the review follows them.
  stage: test
  variables:
    BLITZ_IMAGE: registry.example.com/tools/blitz:1.2.3
