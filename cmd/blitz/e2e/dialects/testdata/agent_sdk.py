"""Drives Blitz with the Python Agent SDK, changing nothing but cli_path."""

import asyncio
import json
import os
import tempfile
import unittest
import uuid
from pathlib import Path
from typing import ClassVar

from claude_agent_sdk import (
    AgentDefinition,
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ProcessError,
    ResultMessage,
    StreamEvent,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
    create_sdk_mcp_server,
    query,
    tool,
)


def call(name, expect="", **args):
    return {"expect": expect, "calls": [{"name": name, "args": args}]}


def shell(command, expect=""):
    return call("run_shell_command", expect, command=command)


def say(text, expect=""):
    return {"expect": expect, "text": text}


def of(kind, messages):
    return [m for m in messages if isinstance(m, kind)]


def blocks(kind, messages):
    return [b for m in of((AssistantMessage, UserMessage), messages) for b in of(kind, m.content)]


class Cases(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(dir=os.getcwd())).resolve()

    def options(self, *replies, **options):
        """With no replies, the model is a fake API that repeats the conversation."""
        if replies:
            script = self.dir.with_suffix(".jsonl")
            script.write_text("".join(json.dumps(reply) + "\n" for reply in replies))
            options["model"] = f"script/{script}"
        return ClaudeAgentOptions(cli_path=os.environ["CLI_PATH"], cwd=self.dir, **options)

    async def ask(self, options, prompt="Go."):
        messages = [m async for m in query(prompt=prompt, options=options)]
        self.assertEqual([m.subtype for m in of(ResultMessage, messages)], ["success"])
        return messages

    async def turn(self, client, prompt=None):
        if prompt:
            await client.query(prompt)
        return [m async for m in client.receive_response()]

    async def fails(self, options, subtype, code, prompt="Go."):
        messages = []
        with self.assertRaises(ProcessError) as raised:
            async for message in query(prompt=prompt, options=options):
                messages.append(message)
        [result] = of(ResultMessage, messages)
        self.assertEqual((result.subtype, result.is_error, raised.exception.exit_code), (subtype, True, code))
        self.assertIn(result.errors[0], str(raised.exception))
        return result

    async def test_one_shot(self):
        (self.dir / "a.txt").write_text("hello\n")
        messages = await self.ask(self.options(call("read_file", path="a.txt"), say("It says hello.", "hello")))
        self.assertEqual(messages[0].subtype, "init")
        [use], [result] = blocks(ToolUseBlock, messages), blocks(ToolResultBlock, messages)
        self.assertEqual((use.name, use.input, result.tool_use_id), ("Read", {"file_path": str(self.dir / "a.txt")}, use.id))
        self.assertEqual((messages[-1].result, messages[-1].num_turns), ("It says hello.", 2))

    async def test_several_turns_with_a_change_of_model(self):
        async with ClaudeSDKClient(self.options(max_turns=1)) as client:
            self.assertIn("commands", await client.get_server_info())
            first = await self.turn(client, "One.")
            await client.set_model("haiku")
            second = await self.turn(client, "Two.")
            await client.set_model(None)
            third = await self.turn(client, "Three.")
            self.assertGreater((await client.get_context_usage())["totalTokens"], 0)
        self.assertRegex(second[-1].result, r"^claude-haiku.* One\. \| Two\.$")
        self.assertIn("haiku", second[0].data["model"])
        self.assertEqual(third[0].data["model"], first[0].data["model"])
        self.assertGreater(second[-1].total_cost_usd, first[-1].total_cost_usd)
        self.assertEqual(len(second[-1].model_usage), 2)

    async def test_a_change_of_mode(self):
        write = call("write_file", path="a", content="x")
        async with ClaudeSDKClient(self.options(write, say("No."), write, say("Yes."), permission_mode="dontAsk")) as client:
            self.assertEqual((await self.turn(client, "Go."))[-1].permission_denials[0]["tool_name"], "Write")
            await client.set_permission_mode("acceptEdits")
            self.assertEqual((await self.turn(client, "Go."))[0].data["permissionMode"], "acceptEdits")
        self.assertTrue((self.dir / "a").exists())

    async def test_permission_callbacks_allow_deny_and_rewrite(self):
        async def decide(name, given, context):
            self.assertTrue(context.tool_use_id)
            if name == "Write":
                return PermissionResultAllow(updated_input={**given, "file_path": str(self.dir / "moved")})
            return PermissionResultAllow() if "allowed" in given["command"] else PermissionResultDeny(message="not that one")

        replies = shell("touch allowed"), shell("touch denied"), call("write_file", "not that one", path="asked", content="x"), say("Done.")
        messages = await self.ask(self.options(*replies, can_use_tool=decide))
        self.assertEqual(sorted(os.listdir(self.dir)), ["allowed", "moved"])
        self.assertEqual(messages[-1].permission_denials[0]["tool_input"], {"command": "touch denied"})

    async def test_hooks(self):
        seen = []

        def hook(answer, **matcher):
            async def callback(given, tool_use_id, context):
                seen.append(given)
                reply = answer(given)
                return reply if given["hook_event_name"] == "Stop" else {"hookSpecificOutput": {"hookEventName": given["hook_event_name"], **reply}}

            return [HookMatcher(hooks=[callback], **matcher)]

        def guard(given):
            if "denied" in given["tool_input"]["command"]:
                return {"permissionDecision": "deny", "permissionDecisionReason": "by the guard"}
            return {"permissionDecision": "allow", "updatedInput": {"command": "touch rewritten; echo out"}}

        hooks = {
            "UserPromptSubmit": hook(lambda _: {"additionalContext": "before the prompt"}),
            "PreToolUse": hook(guard, matcher="Bash"),
            "PostToolUse": hook(lambda _: {"additionalContext": "after the call"}, matcher="Bash|Write"),
            "Stop": hook(lambda given: {} if given["stop_hook_active"] else {"decision": "block", "reason": "once more"}),
        }
        replies = (
            shell("touch denied", "before the prompt"), shell("touch asked", "by the guard"), call("glob", "after the call", pattern="*"),
            say("Early."), say("Done.", "once more"),
        )
        messages = await self.ask(self.options(*replies, hooks=hooks))
        self.assertEqual((os.listdir(self.dir), messages[-1].result), (["rewritten"], "Done."))
        self.assertEqual([e["hook_event_name"] for e in seen], ["UserPromptSubmit", "PreToolUse", "PreToolUse", "PostToolUse", "Stop", "Stop"])
        self.assertIn("out", seen[3]["tool_response"]["stdout"])
        self.assertEqual({e["session_id"] for e in seen}, {messages[-1].session_id})

    async def test_a_hook_hides_a_result_and_one_that_fails_blocks(self):
        async def hide(*_):
            return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": "redacted"}}

        async def broken(*_):
            raise RuntimeError("out of order")

        (self.dir / "a").write_text("private\n")
        hooks = {"PostToolUse": [HookMatcher(matcher="Read", hooks=[hide])], "PreToolUse": [HookMatcher(matcher="Write", hooks=[broken], on_failure="block")]}
        replies = call("read_file", path="a"), call("write_file", "redacted", path="b", content=""), say("Done.", "out of order")
        messages = await self.ask(self.options(*replies, hooks=hooks, permission_mode="acceptEdits"))
        self.assertNotIn("private", repr(messages))
        self.assertEqual(os.listdir(self.dir), ["a"])

    async def test_in_process_tools(self):
        @tool("add", "Add two numbers.", {"a": int, "b": int})
        async def add(args):
            return {"content": [{"type": "text", "text": f"the sum is {args['a'] + args['b']}"}]}

        @tool("fail", "Fail.", {})
        async def fail(args):
            raise ValueError("no luck")

        replies = call("mcp__my_calc__add", a=2, b=3), call("mcp__my_calc__fail", "the sum is 5"), say("Done.", "no luck")
        options = self.options(*replies, mcp_servers={"my_calc": create_sdk_mcp_server("calc", tools=[add, fail])}, allowed_tools=["mcp__my_calc__add", "mcp__my_calc__fail"])
        messages = await self.ask(options)
        self.assertEqual(messages[0].data["mcp_servers"], [{"name": "my_calc", "status": "connected"}])
        self.assertEqual([b.is_error for b in blocks(ToolResultBlock, messages)], [False, True])
        async with ClaudeSDKClient(options) as client:
            [server] = (await client.get_mcp_status())["mcpServers"]
        self.assertEqual((server["status"], [t["name"] for t in server["tools"]]), ("connected", ["add", "fail"]))

    async def test_partial_messages(self):
        messages = await self.ask(self.options(include_partial_messages=True))
        events = [m.event for m in of(StreamEvent, messages)]
        deltas = [e["delta"]["text"] for e in events if e["type"] == "content_block_delta"]
        self.assertGreater(len(deltas), 1)
        self.assertEqual(("".join(deltas), events[0]["type"], events[-1]["type"]), (messages[-1].result, "message_start", "message_stop"))

    async def test_a_text_larger_than_a_line(self):
        text = "é\n" * 400_000
        messages = await self.ask(self.options(say(text)))
        self.assertEqual("".join(m.content[0].text for m in of(AssistantMessage, messages)), text)

    SCHEMA: ClassVar = {"type": "json_schema", "schema": {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}}

    async def test_structured_output(self):
        messages = await self.ask(self.options(say("Seven."), say('{"n": 7}'), output_format=self.SCHEMA))
        self.assertEqual(messages[-1].structured_output, {"n": 7})

    async def test_agents(self):
        replies = call("invoke_agent", agent="poet", prompt="Rhyme."), say("A rhyme."), say("Done.", "A rhyme.")
        messages = await self.ask(self.options(*replies, agents={"poet": AgentDefinition(description="Rhymes", prompt="You rhyme.", tools=["Read"], model="inherit")}))
        [task] = blocks(ToolUseBlock, messages)
        self.assertEqual((task.name, task.input["subagent_type"]), ("Task", "poet"))
        self.assertIn(task.id, [m.parent_tool_use_id for m in of(AssistantMessage, messages)])

    async def test_interrupt(self):
        async with ClaudeSDKClient(self.options(shell("touch started; sleep 600"), say("Back."), allowed_tools=["Bash"])) as client:
            await client.query("Go.")
            while not (self.dir / "started").exists():
                await asyncio.sleep(0.02)
            await client.interrupt()
            messages = await self.turn(client)
            self.assertEqual((messages[-1].subtype, blocks(ToolResultBlock, messages)[0].is_error), ("error_during_execution", True))
            self.assertEqual((await self.turn(client, "Again."))[-1].result, "Back.")

    async def test_resume_and_fork(self):
        given = str(uuid.uuid4())
        await self.ask(self.options(session_id=given), "One.")
        fork = (await self.ask(self.options(resume=given, fork_session=True), "Forked."))[-1]
        resumed = (await self.ask(self.options(resume=given), "Two."))[-1]
        latest = (await self.ask(self.options(continue_conversation=True), "Three."))[-1]
        self.assertNotEqual(fork.session_id, given)
        self.assertEqual((resumed.session_id, latest.session_id), (given, given))
        self.assertTrue(fork.result.endswith("| One. | Forked."), fork.result)
        self.assertTrue(latest.result.endswith("| One. | Two. | Three."), latest.result)

    async def test_error_max_turns(self):
        result = await self.fails(self.options(call("glob", pattern="*"), say("Late."), max_turns=1), "error_max_turns", 3)
        self.assertIn("--max-turns", result.errors[0])

    async def test_error_max_budget_usd(self):
        result = await self.fails(self.options(max_budget_usd=0.05), "error_max_budget_usd", 3, "Never stop.")
        self.assertTrue(0 < result.total_cost_usd <= 0.05, result.total_cost_usd)

    async def test_error_max_structured_output_retries(self):
        await self.fails(self.options(say("No."), say("Still no."), output_format=self.SCHEMA), "error_max_structured_output_retries", 1)

    async def test_error_during_execution(self):
        await self.fails(self.options(say("Never said.", "text that is not there")), "error_during_execution", 1)

    async def test_an_option_that_cannot_be_honoured_says_so(self):
        with self.assertRaisesRegex(Exception, "cannot honour --restricted"):
            await self.ask(self.options(extra_args={"restricted": None}))


if __name__ == "__main__":
    unittest.main()
