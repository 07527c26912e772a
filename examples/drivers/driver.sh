#!/usr/bin/env bash
# Drives Blitz through two turns, with bash 4.4 and jq. Arguments are passed on to blitz exec.
set -euo pipefail

coproc BLITZ { blitz exec --input-format stream-json --allow 'mcp(driver:*)' "$@"; }
pid=$BLITZ_PID to=${BLITZ[1]}
exec {from}<&"${BLITZ[0]}" # bash closes the original as soon as blitz exits

# Text reaches a line only through jq, so it can never break out of its string.
field() { jq -r "$1" <<<"$event"; }
reply() { jq -c "$@" <<<"$event" >&"$to"; }

# turn TEXT [OPTIONS] leaves the result in $event.
turn() {
  jq -cn --arg text "$1" --argjson options "${2:-null}" '{type: "user", $text} + $options' >&"$to"
  while IFS= read -r event <&"$from"; do
    case $(field .type) in
    tool_request) reply '{type: "tool_response", id, output: "Ticket \(.args.id): a greeting is missing."}' ;;
    approval_request)
      decision=$(field 'if .tool == "write_file" then "once" else "deny" end')
      echo "$decision: $(field '"\(.tool) \(.detail)"')"
      reply --arg decision "$decision" '{type: "approval", id, $decision}'
      ;;
    question) reply '{type: "answer", id, answer: "Decide for yourself."}' ;;
    result)
      [ "$(field .is_error)" = false ] && return
      field .error >&2
      return 1
      ;;
    esac
  done
  echo "blitz ended without a result" >&2
  return 1
}

jq -cn '{type: "tools", tools: [{name: "ticket", description: "Look up a ticket.", read_only: true,
  schema: {type: "object", properties: {id: {type: "integer"}}, required: ["id"]}}]}' >&"$to"
turn "Resolve ticket 7."
field .result
turn "Which files did you change?" \
  '{"json_schema": {"type": "object", "properties": {"files": {"type": "array", "items": {"type": "string"}}}, "required": ["files"]}}'
echo "files: $(field '.structured_result.files | join(" ")')"
exec {to}>&-
wait "$pid"
