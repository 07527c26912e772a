include:
  - local: .gitlab/ci/blitz.gitlab-ci.yml

# Add no other job: every comment starts this pipeline.
blitz:
  extends: .blitz-mention
  variables:
    BLITZ_IMAGE: registry.example.com/tools/blitz:1.2.3
    # To take setup and verify, and hooks too, from each project's own settings:
    # BLITZ_TRUST_PROJECT: "true"
