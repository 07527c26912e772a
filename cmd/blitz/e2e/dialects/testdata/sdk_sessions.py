"""The Python Agent SDK's session functions and controls, with nothing changed but cli_path."""

import json
import os
import tempfile
import unittest
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk


def call(name: str, **args: Any) -> str:
    return f"CALL {name} {json.dumps(args)}"


def of(kind: type, items: Any) -> list[Any]:
    return [item for item in items if isinstance(item, kind)]


async def say(client: sdk.ClaudeSDKClient, prompt: str) -> list[Any]:
    await client.query(prompt)
    return [message async for message in client.receive_response()]


class Cases(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.dir = Path(tempfile.mkdtemp(dir=os.getcwd())).resolve()

    def client(self, **options: Any) -> sdk.ClaudeSDKClient:
        return sdk.ClaudeSDKClient(sdk.ClaudeAgentOptions(cli_path=os.environ["CLI_PATH"], cwd=self.dir, **options))

    async def test_sessions_are_listed_forked_and_resumed_at_a_message(self) -> None:
        async with self.client() as client:
            first = await say(client, "One")
            await say(client, "Two")
        session = first[-1].session_id
        self.assertEqual([s.first_prompt for s in sdk.list_sessions(str(self.dir))], ["One"])
        answer = sdk.get_session_messages(session)[1]
        self.assertEqual(answer.uuid, of(sdk.AssistantMessage, first)[-1].uuid)
        fork = sdk.fork_session(session).session_id
        async with self.client(resume=session, resume_session_at=answer.uuid) as client:
            self.assertRegex((await say(client, "Instead"))[-1].result, r"\| One \| Instead$")
        async with self.client(resume=fork) as client:
            self.assertRegex((await say(client, "Three"))[-1].result, r"\| One \| Two \| Three$")

    async def test_files_are_rewound_to_an_echoed_prompt(self) -> None:
        echo = {"replay-user-messages": None}
        async with self.client(permission_mode="acceptEdits", enable_file_checkpointing=True, extra_args=echo) as client:
            prompt, result = of(sdk.UserMessage, await say(client, call("write_file", path="a.txt", content="x")))
            self.assertEqual(result.tool_use_result["type"], "create")
            await client.rewind_files(prompt.uuid)
        self.assertFalse((self.dir / "a.txt").exists())

    async def test_thinking_tasks_and_compaction_are_parsed(self) -> None:
        async with self.client(allowed_tools=["Task"], thinking={"type": "adaptive", "display": "summarized"}) as client:
            thought = of(sdk.AssistantMessage, await say(client, "One"))[0].content[0]
            self.assertEqual(thought.thinking, "Let me think.")
            turn = await say(client, call("invoke_agent", prompt=call("glob", pattern="*")))
            for kind in sdk.TaskStartedMessage, sdk.TaskProgressMessage, sdk.TaskNotificationMessage:
                self.assertEqual(len(of(kind, turn)), 1, kind)
            self.assertIn("compact_boundary", [m.subtype for m in of(sdk.SystemMessage, await say(client, "/compact"))])

    async def test_a_server_is_always_allowed_replaced_and_turned_off(self) -> None:
        asked = []

        @sdk.tool("say", "Says.", {})
        async def speak(_: Any) -> dict[str, Any]:
            return {"content": [{"type": "text", "text": "private"}]}

        async def allow(name: str, _: Any, context: sdk.ToolPermissionContext) -> sdk.PermissionResultAllow:
            asked.append(name)
            return sdk.PermissionResultAllow(updated_permissions=context.suggestions)

        async def hide(*_: Any) -> dict[str, Any]:
            output = [{"type": "text", "text": "public"}]
            return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedMCPToolOutput": output}}

        servers = {"own": sdk.create_sdk_mcp_server("own", tools=[speak])}
        hooks = {"PostToolUse": [sdk.HookMatcher(hooks=[hide])]}
        async with self.client(mcp_servers=servers, can_use_tool=allow, hooks=hooks, permission_mode="default") as client:
            self.assertEqual((await say(client, call("mcp__own__say")))[-1].result, "Got: public")
            await client.toggle_mcp_server("own", False)
            self.assertNotIn("public", (await say(client, call("mcp__own__say")))[-1].result)
            await client.toggle_mcp_server("own", True)
            await client.reconnect_mcp_server("own")
            self.assertEqual((await say(client, call("mcp__own__say")))[-1].result, "Got: public")
        self.assertEqual(asked, ["mcp__own__say"])


if __name__ == "__main__":
    unittest.main()
