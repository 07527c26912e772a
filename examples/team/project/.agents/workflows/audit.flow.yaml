description: Check whether a table's migrations are safe to deploy
argument-hint: <table>
mode: plan
steps:
  - id: find
    run: cat db/*.sql

  - id: assess
    tools: Read, Grep
    prompt: |
      Can the migrations of the table ${{ args.1 }} be deployed while the shop is open?
      ${{ steps.find.output }}
    schema:
      type: object
      properties:
        safe: {type: boolean}
        reason: {type: string}
      required: [safe, reason]
    retries: 1

  - id: advise
    if: not steps.assess.json.safe
    prompt: |
      Say how to avoid this, and change nothing: ${{ steps.assess.json.reason }}

  - id: report
    if: steps.assess.json.safe
    run: |
      echo "Safe to deploy. $FLOW_REASON"
    env:
      FLOW_REASON: ${{ steps.assess.json.reason }}
