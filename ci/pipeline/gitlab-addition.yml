include:
  - local: .gitlab/ci/blitz.gitlab-ci.yml

blitz-review:
  extends: .blitz-review
  variables:
    BLITZ_IMAGE: registry.example.com/tools/blitz:1.2.3
