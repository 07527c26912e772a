// The TypeScript Agent SDK's session functions and controls, with nothing changed but the executable.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import test from "node:test";

const sdk = await import(createRequire(`${process.env.SDK_DIR}/`).resolve("@anthropic-ai/claude-agent-sdk"));

const call = (name, args) => `CALL ${name} ${JSON.stringify(args)}`;
const workspace = () => fs.realpathSync(fs.mkdtempSync(path.join(process.cwd(), "café ")));
const base = (cwd) => ({ cwd, pathToClaudeCodeExecutable: process.env.CLI_PATH });
const ofSubtype = (messages, subtype) => messages.filter((m) => m.subtype === subtype);
const outcome = (turn) => turn.messages.findLast((m) => m.type === "user" && !m.parent_tool_use_id).tool_use_result;

// A failed test must not leave a process that keeps Node.js waiting.
const opened = [];
test.after(() => opened.forEach((q) => q.close()));

// open returns a session whose say method sends a prompt and waits for its result.
function open(cwd, options = {}) {
  const queue = [];
  let wake;
  async function* input() {
    for (;;) {
      if (queue.length === 0) await new Promise((resolve) => (wake = resolve));
      const next = queue.shift();
      if (!next) return;
      yield next;
    }
  }
  const send = (message) => {
    queue.push(message);
    wake?.();
  };
  const q = sdk.query({ prompt: input(), options: { ...base(cwd), ...options } });
  opened.push(q);
  async function say(content, watch = () => {}) {
    const uuid = randomUUID();
    send({ type: "user", uuid, parent_tool_use_id: null, message: { role: "user", content } });
    const messages = [];
    for (;;) {
      const { value } = await q.next();
      messages.push(value);
      await watch(value);
      if (value.type === "result") return { ...value, prompt: uuid, messages, answer: messages.findLast((m) => m.type === "assistant")?.uuid };
    }
  }
  async function end() {
    send(null);
    for await (const _ of q);
  }
  return { q, say, end };
}

async function once(cwd, prompt, options) {
  const session = open(cwd, options);
  const turn = await session.say(prompt);
  await session.end();
  return turn;
}

async function prompts(id) {
  return (await sdk.getSessionMessages(id)).map((m) => m.message.content).filter((content) => typeof content === "string");
}

test("sessions are listed, read, renamed and resumed", async () => {
  const dir = workspace();
  const first = await once(dir, `One ${process.env.ANTHROPIC_API_KEY}`);
  const id = first.session_id;
  await once(dir, "Two", { resume: id });
  await once(dir, "Not kept", { persistSession: false });
  await sdk.renameSession(id, "Mine");
  await once(dir, "Three", { continue: true });

  const listed = await sdk.listSessions({ dir });
  assert.deepEqual(listed.map((s) => [s.sessionId, s.summary, s.cwd]), [[id, "Mine", dir]]);
  const [masked, ...rest] = await prompts(id);
  assert.ok(masked.startsWith("One ") && !masked.includes(process.env.ANTHROPIC_API_KEY), masked);
  assert.deepEqual(rest, ["Two", "Three"]);
  const stored = (await sdk.getSessionMessages(id, { dir })).map((m) => m.uuid);
  assert.ok(stored.includes(first.prompt) && stored.includes(first.answer));
});

test("a workspace with a long path has its sessions", async () => {
  const dir = path.join(workspace(), "x".repeat(200), "😀");
  fs.mkdirSync(dir, { recursive: true });
  const { session_id } = await once(dir, "One");
  assert.equal((await sdk.getSessionInfo(session_id, { dir })).firstPrompt, "One");
});

test("a session goes on from any message, in place or in a copy", async () => {
  const dir = workspace();
  const session = open(dir);
  const one = await session.say("One");
  const two = await session.say("Two");
  const three = await session.say("Three");
  await session.end();
  const id = one.session_id;

  const copy = await once(dir, "Copy", { resume: id, resumeSessionAt: one.answer, forkSession: true });
  assert.match(copy.result, /\| One \| Copy$/);
  assert.deepEqual(await prompts(copy.session_id), ["One", "Copy"]);

  const { sessionId } = await sdk.forkSession(id, { upToMessageId: two.answer });
  const forked = await once(dir, "Forked", { resume: sessionId });
  assert.equal(forked.session_id, sessionId);
  assert.match((await once(dir, "Again", { resume: sessionId })).result, /\| One \| Two \| Forked \| Again$/);
  assert.deepEqual(await prompts(id), ["One", "Two", "Three"]);

  const refused = await open(dir, { resume: id, resumeSessionAt: one.answer, resumeDropsTurn: two.prompt }).say("No").catch((e) => ({ errors: [e.message] }));
  assert.match(refused.errors[0], /Resume rejected by --resume-drops-turn:/);
  const inPlace = await once(dir, "Instead", { resume: id, resumeSessionAt: two.answer, resumeDropsTurn: three.prompt });
  assert.match(inPlace.result, /\| One \| Two \| Instead$/);
  assert.deepEqual(await prompts(id), ["One", "Two", "Instead"]);
  assert.match((await once(dir, "Back", { resume: id, resumeSessionAt: three.answer })).result, /\| Two \| Three \| Back$/);
});

test("files are rewound, also by a later process", async () => {
  const dir = workspace();
  const file = path.join(dir, "a.txt");
  const options = { permissionMode: "acceptEdits", enableFileCheckpointing: true };
  const session = open(dir, options);
  const created = await session.say(call("write_file", { path: "a.txt", content: "one\n" }));
  const edited = await session.say(call("edit_file", { path: "a.txt", old_string: "one", new_string: "1\n-- 2" }));
  assert.deepEqual(await session.q.rewindFiles(edited.prompt, { dryRun: true }), { canRewind: true, filesChanged: [file], insertions: 1, deletions: 2 });
  assert.equal(fs.readFileSync(file, "utf8"), "1\n-- 2\n");
  assert.ok((await session.q.rewindFiles(edited.prompt)).canRewind);
  assert.equal(fs.readFileSync(file, "utf8"), "one\n");
  await assert.rejects(session.q.rewindFiles(randomUUID()), /no file checkpoint/);
  await session.end();

  const later = sdk.query({ prompt: "", options: { ...base(dir), ...options, resume: created.session_id } });
  for await (const _ of later) {
    await later.rewindFiles(created.prompt);
    break;
  }
  assert.ok(!fs.existsSync(file));
});

test("/compact summarises", async () => {
  const session = open(workspace());
  await session.say("One");
  const turn = await session.say("/compact keep the names");
  assert.deepEqual([turn.subtype, turn.num_turns, turn.messages[0].subtype], ["success", 0, "init"]);
  assert.ok(turn.usage.output_tokens > 0 && turn.total_cost_usd > 0);
  const [{ compact_metadata }] = ofSubtype(turn.messages, "compact_boundary");
  assert.ok(compact_metadata.trigger === "manual" && compact_metadata.pre_tokens > 0);
  assert.match((await session.say("Two")).result, /summar/i);
  await session.end();
});

test("MCP servers come, go and are turned off", async () => {
  const server = (text) => sdk.createSdkMcpServer({ name: text, tools: [sdk.tool("say", "Says.", {}, async () => ({ content: [{ type: "text", text }] }))] });
  const session = open(workspace(), { mcpServers: { old: server("before") }, allowedTools: ["mcp__old", "mcp__fresh"] });
  assert.equal((await session.say(call("mcp__old__say", {}))).result, "Got: before");
  const { added, removed, errors } = await session.q.setMcpServers({ fresh: server("after"), broken: { command: "no-such-program" } });
  assert.deepEqual([added.sort(), removed, Object.keys(errors)], [["broken", "fresh"], ["old"], ["broken"]]);
  const turn = await session.say(call("mcp__fresh__say", {}));
  assert.deepEqual(outcome(turn), [{ type: "text", text: "after" }]);
  assert.deepEqual(turn.messages[0].tools.filter((name) => name.startsWith("mcp__")), ["mcp__fresh__say"]);
  assert.doesNotMatch((await session.say(call("mcp__old__say", {}))).result, /before/);

  await session.q.toggleMcpServer("fresh", false);
  assert.equal((await session.q.mcpServerStatus()).find((s) => s.name === "fresh").status, "disabled");
  assert.doesNotMatch((await session.say(call("mcp__fresh__say", {}))).result, /after/);
  await session.q.toggleMcpServer("fresh", true);
  await session.q.reconnectMcpServer("fresh");
  assert.equal((await session.say(call("mcp__fresh__say", {}))).result, "Got: after");
  await assert.rejects(session.q.reconnectMcpServer("broken"), /did not start/);

  const tools = [{ name: "say", permission_policy: "always_deny" }];
  await session.q.setMcpServers({ fresh: { command: "no-such-program", tools } });
  await session.q.setMcpServers({ fresh: server("after") });
  assert.match((await session.say(call("mcp__fresh__say", {}))).result, /Denied/);
  await session.end();
});

test("settings change, or are refused by name", async () => {
  const session = open(workspace(), { allowedTools: ["Bash"] });
  const touch = call("run_shell_command", { command: "touch x" });
  await session.q.applyFlagSettings({ permissions: { deny: ["Bash(touch *)"] }, model: "claude-opus-4-6", effortLevel: "low" });
  assert.match((await session.say(touch)).result, /Denied/);
  assert.match((await session.say("Who?")).result, /^claude-opus-4-6 low/);
  await assert.rejects(session.q.applyFlagSettings({ permissions: null, disableAllHooks: true }), /disableAllHooks/);
  await assert.rejects(session.q.applyFlagSettings({ permissions: { deny: ["Web*"] } }), /Web\*/);
  assert.match((await session.say(touch)).result, /Denied/);
  await session.q.applyFlagSettings({ permissions: null, model: null, effortLevel: null, agent: null, outputStyle: null });
  assert.doesNotMatch((await session.say(touch)).result, /Denied/);
  await session.end();
});

test("what is always allowed is not asked about again", async () => {
  const dir = workspace();
  const asked = [];
  const canUseTool = async (_, input, { suggestions }) => {
    asked.push(suggestions);
    return { behavior: "allow", updatedInput: input, updatedPermissions: suggestions };
  };
  const options = { permissionMode: "default", canUseTool };
  const command = call("run_shell_command", { command: "make -v" });
  const session = open(dir, options);
  for (const prompt of [command, command, call("write_file", { path: "a", content: "" }), call("write_file", { path: "b", content: "" })]) await session.say(prompt);
  await session.end();
  await once(dir, command, options);
  assert.deepEqual(asked.map(([u]) => [u.type, u.mode ?? u.rules[0].toolName, u.destination]), [["addRules", "Bash", "localSettings"], ["setMode", "acceptEdits", "session"]]);
});

test("documents go in, and thinking comes out", async () => {
  const pdf = "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n3 0 obj<</Type/Page/Parent 2 0 R>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF";
  const turn = await once(workspace(), [
    { type: "document", title: "Notes", source: { type: "text", media_type: "text/plain", data: "The sky is green." } },
    { type: "document", source: { type: "base64", media_type: "application/pdf", data: btoa(pdf) } },
    { type: "text", text: "Read these." },
  ], { includePartialMessages: true, thinking: { type: "adaptive", display: "summarized" } });
  assert.match(turn.result, /Read these.*Notes.*sky is green.*a PDF/s);
  const said = turn.messages.filter((m) => m.type === "assistant").map((m) => m.message);
  assert.deepEqual(said.map((m) => m.content[0].thinking ?? m.content[0].type), ["Let me think.", "text"]);
  assert.equal(said[0].id, said[1].id);
  const starts = turn.messages.filter((m) => m.event?.type === "content_block_start").map((m) => [m.event.index, m.event.content_block.type]);
  assert.deepEqual(starts, [[0, "thinking"], [1, "text"]]);
});

test("results are structured, and a hook can replace one", async () => {
  const dir = workspace();
  const hide = async ({ tool_response: r }) => {
    const updatedToolOutput = r.file ? { ...r, file: { ...r.file, content: r.file.content.replace("two", "hidden") } } : { ...r, stdout: "hidden" };
    return { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
  };
  const session = open(dir, { permissionMode: "acceptEdits", hooks: { PostToolUse: [{ matcher: "Bash|Read", hooks: [hide] }] } });
  const created = outcome(await session.say(call("write_file", { path: "a.txt", content: "one\ntwo\n" })));
  assert.deepEqual([created.type, created.filePath], ["create", path.join(dir, "a.txt")]);
  const edited = outcome(await session.say(call("edit_file", { path: "a.txt", old_string: "one", new_string: "1" })));
  assert.deepEqual(edited.structuredPatch, [{ oldStart: 1, oldLines: 2, newStart: 1, newLines: 2, lines: ["-one", "+1", " two"] }]);
  assert.deepEqual(outcome(await session.say(call("glob", { pattern: "*.txt" }))).filenames, ["a.txt"]);
  const read = await session.say(call("read_file", { path: "a.txt" }));
  assert.deepEqual([read.result.trim(), outcome(read).file.content], ["Got: 1\t1\n2\thidden", "1\nhidden\n"]);
  const shell = await session.say(call("run_shell_command", { command: "cat a.txt" }));
  assert.deepEqual([shell.result, outcome(shell).stdout], ["Got: hidden", "hidden"]);
  await session.end();
});

test("a sub-agent is a task, which can be read and stopped", async () => {
  const session = open(workspace(), { allowedTools: ["Bash", "Task"] });
  const turn = await session.say(call("invoke_agent", { prompt: call("glob", { pattern: "*.none" }) }));
  const [started, progress, ended] = turn.messages.filter((m) => m.subtype?.startsWith("task_"));
  assert.deepEqual([started.subtype, progress.last_tool_name, ended.status, ended.usage.tool_uses], ["task_started", "Glob", "completed", 1]);
  assert.match(ended.summary, /No files match/);
  assert.deepEqual(await sdk.listSubagents(turn.session_id), [started.task_id]);
  const below = await sdk.getSubagentMessages(turn.session_id, started.task_id);
  assert.deepEqual(below.map((m) => m.type), ["user", "assistant", "user", "assistant"]);

  const slow = call("invoke_agent", { prompt: call("run_shell_command", { command: "sleep 600" }) });
  const stopped = await session.say(slow, (m) => m.subtype === "task_progress" && session.q.stopTask(m.task_id));
  assert.deepEqual([ofSubtype(stopped.messages, "task_notification")[0].status, stopped.subtype], ["stopped", "success"]);
  await session.end();
});
