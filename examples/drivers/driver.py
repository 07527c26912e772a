#!/usr/bin/env python3
"""Drives Blitz through two turns. Arguments are passed on to blitz exec."""
import json
import subprocess
import sys
from typing import Any

blitz = subprocess.Popen(
    ["blitz", "exec", "--input-format", "stream-json", "--allow", "mcp(driver:*)", *sys.argv[1:]],
    stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


def send(**line: object) -> None:
    print(json.dumps(line), file=blitz.stdin, flush=True)


def turn(text: str, **options: object) -> Any:
    assert blitz.stdout
    send(type="user", text=text, **options)
    for line in blitz.stdout:
        event = json.loads(line)
        if event["type"] == "tool_request":
            send(type="tool_response", id=event["id"], output=f"Ticket {event['args']['id']}: a greeting is missing.")
        elif event["type"] == "approval_request":
            decision = "once" if event["tool"] == "write_file" else "deny"
            print(f"{decision}: {event['tool']} {event['detail']}")
            send(type="approval", id=event["id"], decision=decision)
        elif event["type"] == "question":
            send(type="answer", id=event["id"], answer="Decide for yourself.")
        elif event["type"] == "result":
            if event["is_error"]:
                sys.exit(event["error"])
            return event
    sys.exit("blitz ended without a result")


send(type="tools", tools=[{
    "name": "ticket", "description": "Look up a ticket.", "read_only": True,
    "schema": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
}])
print(turn("Resolve ticket 7.")["result"])
schema = {"type": "object", "properties": {"files": {"type": "array", "items": {"type": "string"}}}, "required": ["files"]}
print("files:", *turn("Which files did you change?", json_schema=schema)["structured_result"]["files"])
blitz.communicate()  # This closes its input, which ends the run.
sys.exit(blitz.returncode)
