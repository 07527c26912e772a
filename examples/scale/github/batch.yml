# Three shards of one batch, each with its own cap of $5.
name: Batch
on: workflow_dispatch
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    # Built from Blitz's Dockerfile. GitHub needs root in a job's container.
    container:
      image: registry.example/blitz:1
      options: --user root
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: blitz batch tasks.jsonl --shard "$SHARD" --jobs 8 --max-cost-usd 5 --timeout 50m --output results/results.jsonl
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: always()
        with:
          name: results-${{ matrix.shard }}
          path: results/
