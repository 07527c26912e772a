"""Tries every option and method in the Python Agent SDK's types against Blitz.

One that has no case here fails, so a new one must be given an outcome.
"""

import asyncio
import dataclasses
import io
import json
import os
import pwd
import re
import shutil
import tempfile
import unittest
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    AgentDefinition,
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    InMemorySessionStore,
    PermissionResultDeny,
    ResultMessage,
    StreamEvent,
    SystemMessage,
)

Check = Callable[[], Awaitable[None]]
Case = tuple[str, Check]
Client = ClaudeSDKClient


def folder(files: dict[str, str] | None = None) -> Path:
    path = Path(tempfile.mkdtemp(dir=Path.cwd())).resolve()
    for name, text in (files or {}).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path


def call(tool: str, **args: Any) -> str:
    return f"CALL {tool} {json.dumps(args)}"


def write(path: str | Path) -> str:
    return call("write_file", path=str(path), content="x")


def expect(pattern: str, text: object) -> None:
    assert re.search(pattern, str(text), re.DOTALL), f"{pattern!r} is not in {str(text)[:2000]!r}"


@dataclasses.dataclass
class Turn:
    messages: list[Any]

    @property
    def result(self) -> ResultMessage:
        return [m for m in self.messages if isinstance(m, ResultMessage)][-1]

    @property
    def seen(self) -> Any:
        """The request as the model got it."""
        return json.loads(self.result.result or "")

    def system(self, subtype: str) -> list[dict[str, Any]]:
        return [m.data for m in self.messages if isinstance(m, SystemMessage) and m.subtype == subtype]


def client(**options: Any) -> Client:
    return Client(ClaudeAgentOptions(**{"cli_path": os.environ["CLI_PATH"], "cwd": folder(), **options}))


async def say(c: Client, prompt: str = "Go.", message_id: str | None = None) -> Turn:
    async def one() -> Any:
        yield {"type": "user", "uuid": message_id or str(uuid.uuid4()), "message": {"role": "user", "content": prompt}}

    await c.query(one())
    return Turn([m async for m in c.receive_response()])


async def run(prompt: str = "Go.", **options: Any) -> Turn:
    async with client(**options) as c:
        return await say(c, prompt)


def shows(view: Callable[[Turn], object], pattern: str, prompt: str = "Go.", **options: Any) -> Case:
    async def check() -> None:
        expect(pattern, view(await run(prompt, **options)))

    return "works", check


def sees(field: str, pattern: str, prompt: str = "Go.", **options: Any) -> Case:
    return shows(lambda turn: turn.seen[field], pattern, prompt, **options)


def answers(pattern: str, prompt: str, **options: Any) -> Case:
    return shows(lambda turn: f"{turn.result.subtype} {turn.result.result}", pattern, prompt, **options)


def ignored(name: str, **options: Any) -> Case:
    return "ignored", shows(lambda turn: turn.system("notice"), f"{name}[^']* is ignored", **options)[1]


def fails(pattern: str, **options: Any) -> Check:
    async def check() -> None:
        with unittest.TestCase().assertRaisesRegex(Exception, pattern):
            await run(**options)

    return check


def resumed(pattern: str, more: Callable[[str, str, str], dict[str, Any]]) -> Case:
    """Runs two turns, and a third with options made of the session, the first answer and the second prompt."""

    async def check() -> None:
        cwd = folder()
        second = str(uuid.uuid4())
        async with client(cwd=cwd) as c:
            first = await say(c, "One.")
            await say(c, "Two.", second)
        session = first.result.session_id
        answer = [m for m in first.messages if isinstance(m, AssistantMessage)][-1].uuid or ""
        third = await run("Three.", cwd=cwd, **more(session, answer, second))
        expect(pattern, f"{'same' if third.result.session_id == session else 'new'} {third.seen['said']}")

    return "works", check


def in_session(use: Callable[[Client], Awaitable[None]], **options: Any) -> Case:
    async def check() -> None:
        async with client(**options) as c:
            await use(c)

    return "works", check


async def deny(*_: Any) -> PermissionResultDeny:
    return PermissionResultDeny(message="not that")


async def advise(*_: Any) -> Any:
    return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "Hurry."}}


async def hears_stderr() -> None:
    lines: list[str] = []
    await run(stderr=lines.append, betas=["context-1m-2025-08-07"])
    expect("--betas is ignored", lines)


async def until(c: Client, wanted: Callable[[Any], bool]) -> Any:
    async for message in c.receive_messages():
        if wanted(message):
            return message
    raise AssertionError("the session ended")


async def converses(c: Client) -> None:
    await c.query("SAY Here.")
    expect("Here", (await until(c, lambda m: isinstance(m, ResultMessage))).result)
    expect("Again", (await say(c, "SAY Again.")).result.result)


async def connects() -> None:
    c = client()
    await c.connect("SAY Here.")
    expect("Here", Turn([m async for m in c.receive_response()]).result.result)
    await c.disconnect()


async def interrupts(c: Client) -> None:
    await c.query("ENDLESS")
    await until(c, lambda m: isinstance(m, StreamEvent))
    # The SDK reads no response while its queue of messages is full.
    _, result = await asyncio.gather(c.interrupt(), until(c, lambda m: isinstance(m, ResultMessage)))
    expect("error_during_execution", result.subtype)


async def sets_mode(c: Client) -> None:
    await c.set_permission_mode("acceptEdits")
    assert not (await say(c, write("a"))).result.permission_denials


async def sets_model(c: Client) -> None:
    await c.set_model("opus")
    expect("opus", (await say(c)).seen["model"])


async def rewinds(c: Client) -> None:
    message_id = str(uuid.uuid4())
    path = Path(c.options.cwd or "", message_id)
    await say(c, write(path), message_id)
    assert path.exists()
    await c.rewind_files(message_id)
    assert not path.exists()


async def controls_servers(c: Client) -> None:
    await c.reconnect_mcp_server("asking")
    expect("connected", await c.get_mcp_status())
    await c.toggle_mcp_server("asking", False)
    expect("disabled", await c.get_mcp_status())


async def stops_task(c: Client) -> None:
    await c.query(call("invoke_agent", agent="poet", prompt=call("run_shell_command", command="sleep 600"), background=True))
    started = await until(c, lambda m: getattr(m, "subtype", "") == "task_started")
    await c.stop_task(started.task_id)
    expect("stopped", (await until(c, lambda m: getattr(m, "subtype", "") == "task_notification")).status)


async def counts_context(c: Client) -> None:
    await say(c)
    assert (await c.get_context_usage())["totalTokens"] > 0


async def describes_itself(c: Client) -> None:
    expect("poet", await c.get_server_info())


POET = {"poet": AgentDefinition(description="Rhymes", prompt="You rhyme.")}
DELEGATE = call("invoke_agent", agent="poet", prompt="SAY A rhyme.")
SERVERS = {"asking": {"command": shutil.which("node"), "args": [str(Path(__file__).with_name("asking_server.mjs"))]}}
PLUGIN = [{"type": "local", "path": str(folder({".claude-plugin/plugin.json": '{"name":"kit"}', "commands/ship.md": "Ship it."}))}]
SKILLS = folder({f".claude/skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: The {name} skill.\n---\nDo it." for name in ("pdf", "docx")})
GUIDED = folder({"CLAUDE.md": "Use tabs.", ".mcp.json": json.dumps({"mcpServers": SERVERS}), "a": "hidden words", "b": "open words"})
SESSION = str(uuid.uuid4())
REWINDS = in_session(rewinds, permission_mode="acceptEdits", enable_file_checkpointing=True)
MIRROR = "cannot honour --session-mirror"

OPTIONS: dict[str, Case] = {
    "add_dirs": answers("open words", call("read_file", path=str(GUIDED / "b")), add_dirs=[GUIDED]),
    "agents": answers("A rhyme", DELEGATE, agents=POET),
    "allowed_tools": answers("Got: (?!.*[Dd]enied)", write("a"), allowed_tools=["Write"]),
    "ask_when_auto_mode_cannot_check": ignored("askWhenAutoModeCannotCheck", ask_when_auto_mode_cannot_check=True, can_use_tool=deny),
    "betas": ignored("--betas", betas=["context-1m-2025-08-07"]),
    "can_use_tool": answers("not that", write("a"), can_use_tool=deny),
    "cli_path": shows(lambda turn: turn.system("init"), "blitz_version"),
    "client_app": answers("example-app", call("run_shell_command", command="env"), client_app="example-app/1", allowed_tools=["Bash"]),
    "continue_conversation": resumed("same One.*Two.*Three", lambda *_: {"continue_conversation": True}),
    "cwd": sees("system", "Use tabs", cwd=GUIDED),
    "debug_stderr": answers("Here", "SAY Here.", debug_stderr=io.StringIO()),  # The SDK no longer reads it.
    "disallowed_tools": answers("Denied", write("a"), permission_mode="acceptEdits", disallowed_tools=["Edit(a)"]),
    "effort": sees("effort", "low", effort="low"),
    "enable_file_checkpointing": REWINDS,
    "env": sees("model", "haiku", env={"BLITZ_MODEL": "", "ANTHROPIC_MODEL": "haiku"}),
    "extra_args": sees("system", "^(?!.*Use tabs)", cwd=GUIDED, extra_args={"bare": None}),
    "fallback_model": sees("model", "haiku", "NO OPUS", model="opus", fallback_model="haiku"),
    "fork_session": resumed("new One.*Two.*Three", lambda session, *_: {"resume": session, "fork_session": True}),
    "forward_subagent_text": shows(lambda turn: turn.messages, r"TextBlock\(text='A rhyme", DELEGATE, agents=POET, forward_subagent_text=True),
    "hooks": shows(lambda turn: turn.seen["notes"], "Hurry", hooks={"UserPromptSubmit": [HookMatcher(hooks=[advise])]}),
    "include_hook_events": ignored("--include-hook-events", include_hook_events=True),
    "include_partial_messages": shows(lambda turn: turn.messages, "StreamEvent", include_partial_messages=True),
    "load_timeout_ms": ("refused", fails(MIRROR, session_store=InMemorySessionStore(), load_timeout_ms=1000)),
    "max_budget_usd": answers("error_max_budget_usd", "ENDLESS", max_budget_usd=0.05),
    "max_buffer_size": ("works", fails("buffer", max_buffer_size=100)),
    "max_thinking_tokens": ignored("--max-thinking-tokens", max_thinking_tokens=2000),
    "max_turns": answers("error_max_turns", call("glob", pattern="*"), max_turns=1),
    "mcp_servers": sees("tools", "mcp__asking__ask", mcp_servers=SERVERS),
    "model": sees("model", "opus", model="opus"),
    "output_format": shows(lambda turn: turn.result.structured_output, "{'n': 1}", 'SAY {"n":1}', output_format={"type": "json_schema", "schema": {"type": "object"}}),
    "permission_mode": answers("Got: (?!.*[Dd]enied)", write("a"), permission_mode="acceptEdits"),
    "permission_prompt_tool_name": ignored("--permission-prompt-tool", permission_prompt_tool_name="mcp__a__b"),
    "plugins": sees("said", "Ship it", "/kit:ship", plugins=PLUGIN),
    "resume": resumed("same One.*Two.*Three", lambda session, *_: {"resume": session}),
    "resume_drops_turn": resumed(r"One.\s*Three", lambda session, answer, second: {"resume": session, "resume_session_at": answer, "resume_drops_turn": second}),
    "resume_session_at": resumed(r"One.\s*Three", lambda session, answer, _: {"resume": session, "resume_session_at": answer}),
    "sandbox": answers(
        "^(?!.*hidden words).*open words",
        call("run_shell_command", command="cat ?"),
        cwd=GUIDED,
        allowed_tools=["Bash"],
        sandbox={"enabled": True, "filesystem": {"denyRead": ["./a"]}},
    ),
    "session_id": shows(lambda turn: turn.result.session_id, SESSION, session_id=SESSION),
    "session_store": ("refused", fails(MIRROR, session_store=InMemorySessionStore())),
    "session_store_flush": ("refused", fails(MIRROR, session_store=InMemorySessionStore(), session_store_flush="eager")),
    "setting_sources": sees("system", "^(?!.*Use tabs)", cwd=GUIDED, setting_sources=["user"]),
    "settings": answers("Denied", write("a"), permission_mode="acceptEdits", settings='{"permissions": {"deny": ["Edit(a)"]}}'),
    "skills": sees("system", "^(?!.*docx).*pdf", cwd=SKILLS, skills=["pdf"]),
    "stderr": ("works", hears_stderr),
    "strict_mcp_config": sees("tools", "^(?!.*mcp__)", cwd=GUIDED, settings='{"enableAllProjectMcpServers": true}', strict_mcp_config=True),
    "system_prompt": sees("system", "^You are a pirate", system_prompt="You are a pirate."),
    "task_budget": ignored("--task-budget", task_budget={"total": 50000}),
    "thinking": ignored("--thinking", thinking={"type": "disabled"}),
    "tools": sees("tools", r"^\['read_file', 'give_up'\]", tools=["Read"]),
    "user": answers("Here", "SAY Here.", user=pwd.getpwuid(os.getuid()).pw_name),
    "verbatim_prompts": sees("said", "^/kit:ship", "/kit:ship", plugins=PLUGIN, verbatim_prompts=True),
    "wait_for_background_agents": shows(
        lambda turn: turn.system("task_notification"),
        "completed",
        call("invoke_agent", agent="poet", prompt="SAY A rhyme.", background=True),
        agents=POET,
        wait_for_background_agents=True,
    ),
}

METHODS: dict[str, Case] = {
    "connect": ("works", connects),
    "disconnect": ("works", connects),
    "get_context_usage": in_session(counts_context),
    "get_mcp_status": in_session(controls_servers, mcp_servers=SERVERS),
    "get_server_info": in_session(describes_itself, agents=POET),
    "interrupt": in_session(interrupts, include_partial_messages=True),
    "query": in_session(converses),
    "receive_messages": in_session(converses),
    "receive_response": in_session(converses),
    "reconnect_mcp_server": in_session(controls_servers, mcp_servers=SERVERS),
    "rewind_files": REWINDS,
    "set_model": in_session(sets_model),
    "set_permission_mode": in_session(sets_mode),
    "stop_task": in_session(stops_task, agents=POET, allowed_tools=["Bash"]),
    "toggle_mcp_server": in_session(controls_servers, mcp_servers=SERVERS),
}


class Walk(unittest.IsolatedAsyncioTestCase):
    def test_each_member_has_a_case(self) -> None:
        self.assertCountEqual(OPTIONS, [field.name for field in dataclasses.fields(ClaudeAgentOptions)])
        self.assertCountEqual(METHODS, [name for name in dir(Client) if not name.startswith("_")])

    async def test_each_case(self) -> None:
        for name, (_, check) in (OPTIONS | METHODS).items():
            with self.subTest(name):
                await asyncio.wait_for(check(), 90)


if __name__ == "__main__":
    Path(os.environ["OUTCOMES"]).write_text(json.dumps({name: outcome for name, (outcome, _) in (OPTIONS | METHODS).items()}))
    unittest.main()
