include:
  - local: .gitlab/ci/blitz.gitlab-ci.yml

variables:
  BLITZ_IMAGE: registry.example.com/tools/blitz:1.2.3

blitz-review:
  extends: .blitz-review
