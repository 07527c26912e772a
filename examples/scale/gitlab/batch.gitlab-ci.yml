# Three shards of one batch, each with its own cap of $5. Set BLITZ_IMAGE to an
# image that has blitz, and a model's key as a masked variable.
batch:
  image: $BLITZ_IMAGE
  # A default before_script would run with the key, outside the sandbox.
  inherit:
    default: [tags]
  parallel: 3
  timeout: 60 minutes
  script:
    - blitz batch tasks.jsonl --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --jobs 8 --max-cost-usd 5 --timeout 50m --output "results/$CI_NODE_INDEX.jsonl"
  artifacts:
    when: always
    paths:
      - results/
