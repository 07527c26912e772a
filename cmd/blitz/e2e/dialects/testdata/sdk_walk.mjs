// Tries every option and method in the TypeScript Agent SDK's types against Blitz.
// One that has no case here fails, so a new one must be given an outcome.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

const modules = join(process.env.SDK_DIR, "node_modules");
const sdkDir = join(modules, "@anthropic-ai/claude-agent-sdk");
const sdk = await import(pathToFileURL(join(sdkDir, "sdk.mjs")));
const { z } = await import(pathToFileURL(join(modules, "zod/index.js")));
const types = readFileSync(join(sdkDir, "sdk.d.ts"), "utf8");
const cli = process.env.CLI_PATH;

function membersOf(declaration) {
  const body = types.slice(types.indexOf(declaration)).split(/^\}/m)[0];
  return [...body.matchAll(/^ {4}(\w+)\??[:(<]/gm)].map((match) => match[1]);
}

/** Makes a folder that holds the files. */
function folder(files = {}) {
  const dir = mkdtempSync(join(process.cwd(), "case-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

const message = (content, more) => ({ type: "user", parent_tool_use_id: null, message: { role: "user", content }, ...more });
const call = (name, args) => `CALL ${name} ${JSON.stringify(args)}`;
const write = (path) => call("write_file", { path, content: "x" });
const shell = (command) => call("run_shell_command", { command });

/** Gives a turn's messages the views that the cases need. seen is the request as the model got it. */
function turnOf(messages) {
  const result = messages.findLast((m) => m.type === "result");
  return {
    messages,
    result,
    text: result?.result,
    init: messages.find((m) => m.subtype === "init"),
    notices: messages.filter((m) => m.subtype === "notice").map((m) => m.text).join("\n"),
    denied: result?.permission_denials.length > 0,
    get seen() {
      return JSON.parse(result.result);
    },
  };
}

async function run(options, prompt = "Go.") {
  const messages = [];
  try {
    for await (const m of sdk.query({ prompt, options: { pathToClaudeCodeExecutable: cli, cwd: folder(), ...options } })) {
      messages.push(m);
    }
  } catch (error) {
    if (!messages.some((m) => m.type === "result" && m.num_turns > 0)) throw error;
  }
  return turnOf(messages);
}

/** Gives use a session that stays open. */
async function live(options, use) {
  let input;
  const prompt = new ReadableStream({ start: (controller) => (input = controller) });
  const cwd = options.cwd ?? folder();
  const q = sdk.query({ prompt, options: { pathToClaudeCodeExecutable: cli, ...options, cwd } });
  const until = async (wanted) => {
    const messages = [];
    while (messages.length === 0 || !wanted(messages.at(-1))) {
      const next = await q.next();
      assert.ok(!next.done, "the session ended");
      messages.push(next.value);
    }
    return turnOf(messages);
  };
  const send = (text, more) => input.enqueue(message(text, more));
  const say = (text = "Go.", more = {}) => {
    send(text, more);
    return until((m) => m.type === "result");
  };
  try {
    await use({ q, cwd, say, send, until });
  } finally {
    q.close();
  }
}

const works = (check) => ({ outcome: "works", check });
const sees = (options, field, pattern) => works(async () => assert.match(String((await run(options)).seen[field]), pattern));
const inSession = (options, use) => works(() => live(options, use));
const ignored = (options, name) => ({ outcome: "ignored", check: async () => assert.match((await run(options)).notices, new RegExp(`${name}.* ignored`)) });
const refused = (options, name) => ({ outcome: "refused", check: () => assert.rejects(run(options), new RegExp(`cannot honour ${name}`)) });
const refusedRequest = (request, name) => ({ outcome: "refused", check: () => live({}, ({ q }) => assert.rejects(request(q), new RegExp(`not support.*${name}`))) });

const accepting = { permissionMode: "acceptEdits" };
const poet = { agents: { poet: { description: "Rhymes", prompt: "You rhyme." } } };
const delegate = call("invoke_agent", { agent: "poet", prompt: "SAY A rhyme." });
const asking = { command: process.execPath, args: [fileURLToPath(new URL("asking_server.mjs", import.meta.url))] };
const withServer = { mcpServers: { asking }, allowedTools: ["mcp__asking"] };
const skill = (name) => `---\nname: ${name}\ndescription: The ${name} skill.\n---\nDo ${name}.`;
const noWrites = { permissions: { deny: ["Edit(a)"] } };
const store = { sessionStore: { append: async () => {}, load: async () => null } };
const dialogs = { onUserDialog: async () => ({ behavior: "cancelled" }), supportedDialogKinds: ["refusal_fallback_prompt"] };
const plugin = () => [{ type: "local", path: folder({ ".claude-plugin/plugin.json": '{"name":"kit"}', "commands/ship.md": "Ship it." }) }];
const statusOf = async (q) => (await q.mcpServerStatus()).map((server) => `${server.name} ${server.status}`).join();
const deniesWrites = (options) => works(async () => assert.ok((await run({ ...accepting, ...options }, write("a"))).denied));

/** Runs two turns, and then a third with the options that more makes of them. */
function resumed(more, check) {
  return works(async () => {
    const cwd = folder();
    const first = await run({ cwd }, "One.");
    const uuid = randomUUID();
    await live({ cwd, resume: first.result.session_id }, ({ say }) => say("Two.", { uuid }).then(() => {}));
    const known = { id: first.result.session_id, answer: first.messages.findLast((m) => m.type === "assistant").uuid, second: uuid };
    await check(await run({ cwd, ...more(known) }, "Three."), known);
  });
}

const options = {
  abortController: works(async () => {
    const abortController = new AbortController();
    await live({ abortController, includePartialMessages: true }, async ({ send, until }) => {
      send("ENDLESS");
      await until((m) => m.type === "stream_event");
      abortController.abort();
      await assert.rejects(until(() => false), /abort/i);
    });
  }),
  additionalDirectories: works(async () => {
    const other = folder();
    await run({ ...accepting, additionalDirectories: [other] }, write(join(other, "a")));
    assert.ok(existsSync(join(other, "a")));
  }),
  agent: sees({ ...poet, agent: "poet" }, "system", /You rhyme/),
  agentProgressSummaries: ignored({ agentProgressSummaries: true }, "agentProgressSummaries"),
  agents: works(async () => assert.match((await run(poet, delegate)).text, /A rhyme/)),
  allowDangerouslySkipPermissions: works(async () => {
    assert.ok(!(await run({ allowDangerouslySkipPermissions: true, permissionMode: "bypassPermissions" }, write("a"))).denied);
  }),
  allowedTools: works(async () => {
    const tools = readFileSync(join(sdkDir, "sdk-tools.d.ts"), "utf8").split("export type ToolOutputSchemas")[0];
    const names = [...tools.matchAll(/\| (?:File)?(\w+)Input/g)].map((match) => match[1]);
    assert.ok(names.includes("Write"));
    assert.ok(!(await run({ allowedTools: [...names, "LSP"] }, write("a"))).denied);
    assert.ok(!(await run({ disallowedTools: [...names, "LSP"] })).seen.tools.includes("write_file"));
    assert.ok((await run({}, write("a"))).denied);
  }),
  askWhenAutoModeCannotCheck: ignored({ askWhenAutoModeCannotCheck: true, canUseTool: async () => ({ behavior: "allow" }) }, "askWhenAutoModeCannotCheck"),
  betas: ignored({ betas: ["context-1m-2025-08-07"] }, "--betas"),
  canUseTool: works(async () => assert.match((await run({ canUseTool: async () => ({ behavior: "deny", message: "not that" }) }, write("a"))).text, /not that/)),
  continue: resumed(() => ({ continue: true }), (turn) => assert.match(turn.seen.said, /One.*Two.*Three/s)),
  cwd: sees({ cwd: folder({ "CLAUDE.md": "Use tabs." }) }, "system", /Use tabs/),
  debug: ignored({ debug: true }, "--debug"),
  debugFile: ignored({ debugFile: "debug.log" }, "--debug-file"),
  disallowedTools: deniesWrites({ disallowedTools: ["Edit(a)"] }),
  effort: sees({ effort: "xhigh" }, "effort", /^xhigh$/),
  enableFileCheckpointing: works(() => methods.rewindFiles.check()),
  env: sees({ env: { ...process.env, BLITZ_MODEL: undefined, ANTHROPIC_MODEL: "haiku" } }, "model", /haiku/),
  executable: works(async () => {
    const script = `require("child_process").spawn(${JSON.stringify(cli)}, process.argv.slice(2), { stdio: "inherit" });`;
    assert.ok((await run({ executable: "node", pathToClaudeCodeExecutable: join(folder({ "cli.js": script }), "cli.js") })).init.blitz_version);
  }),
  executableArgs: sees({ executableArgs: ["--append-system-prompt=Be brief."] }, "system", /Be brief/),
  extraArgs: works(async () => assert.doesNotMatch((await run({ cwd: folder({ "CLAUDE.md": "Use tabs." }), extraArgs: { bare: null } })).seen.system, /Use tabs/)),
  fallbackModel: works(async () => assert.match((await run({ model: "opus", fallbackModel: "haiku" }, "NO OPUS")).seen.model, /haiku/)),
  forkSession: resumed(({ id }) => ({ resume: id, forkSession: true }), (turn, { id }) => assert.notEqual(turn.result.session_id, id)),
  forwardSubagentText: works(async () => {
    const { messages } = await run({ ...poet, forwardSubagentText: true }, delegate);
    assert.ok(messages.some((m) => m.parent_tool_use_id && m.message.content[0].text === "A rhyme."));
  }),
  hooks: works(async () => {
    const heard = new Set();
    const hear = async (input) => {
      heard.add(input.hook_event_name);
      return {};
    };
    const hooks = Object.fromEntries(sdk.HOOK_EVENTS.map((event) => [event, [{ hooks: [hear] }]]));
    const cwd = folder({ ".claude/commands/ship.md": "---\nallowed-tools: Bash(echo *)\n---\nShip !`echo it`." });
    let notices;
    await live({ ...withServer, ...poet, cwd, hooks, includePartialMessages: true, extraArgs: { "trust-project": null } }, async ({ q, say, send, until }) => {
      notices = (await say("/ship")).notices;
      for (const prompt of [write("a"), shell("cat none"), call("mcp__asking__ask", {}), delegate, "FAIL", "SAY A summary.", "/compact"]) await say(prompt);
      await q.setModel("haiku");
      send("ENDLESS");
      await until((m) => m.type === "stream_event");
      await q.interrupt();
      await until((m) => m.type === "result");
      await say();
    });
    // These two come only after the client has gone, or while it is slow to answer.
    const silent = sdk.HOOK_EVENTS.filter((event) => !heard.has(event) && !notices.includes(`the ${event} hook will not be called`));
    assert.deepEqual(silent, ["Notification", "SessionEnd"]);
  }),
  includeHookEvents: ignored({ includeHookEvents: true }, "--include-hook-events"),
  includePartialMessages: works(async () => assert.ok((await run({ includePartialMessages: true })).messages.some((m) => m.type === "stream_event"))),
  loadTimeoutMs: refused({ ...store, loadTimeoutMs: 1000 }, "--session-mirror"),
  managedSettings: deniesWrites({ managedSettings: noWrites }),
  maxBudgetUsd: works(async () => assert.equal((await run({ maxBudgetUsd: 0.05 }, "ENDLESS")).result.subtype, "error_max_budget_usd")),
  maxThinkingTokens: ignored({ maxThinkingTokens: 2000 }, "--max-thinking-tokens"),
  maxTurns: works(async () => assert.equal((await run({ maxTurns: 1 }, shell("ls"))).result.subtype, "error_max_turns")),
  mcpServers: works(async () => {
    const guarded = { ...asking, tools: [{ name: "ask", permission_policy: "always_deny" }] };
    const turn = await run({ ...withServer, mcpServers: { asking: guarded, gone: { command: "no-such-program" } } }, call("mcp__asking__ask", {}));
    assert.deepEqual(turn.init.mcp_servers.map((server) => server.status), ["connected", "failed"]);
    assert.ok(turn.denied);
  }),
  mcpServersDelivery: sees({ ...withServer, mcpServersDelivery: "argv" }, "tools", /mcp__asking__ask/),
  model: sees({ model: "opus" }, "model", /opus/),
  onElicitation: works(async () => {
    const onElicitation = async (request) => ({ action: "accept", content: { name: request.serverName + request.message } });
    assert.match((await run({ ...withServer, onElicitation }, call("mcp__asking__ask", {}))).text, /accept askingWho\?/);
  }),
  onUserDialog: ignored(dialogs, "supportedDialogKinds"),
  outputFormat: works(async () => {
    const { result } = await run({ outputFormat: { type: "json_schema", schema: { type: "object", required: ["n"] } } }, 'SAY {"n":1}');
    assert.deepEqual(result.structured_output, { n: 1 });
  }),
  pathToClaudeCodeExecutable: works(async () => assert.ok((await run({})).init.blitz_version)),
  permissionMode: works(async () => assert.ok(!(await run(accepting, write("a"))).denied)),
  permissionPromptToolName: ignored({ permissionPromptToolName: "mcp__a__b" }, "--permission-prompt-tool"),
  permissionPrompts: works(async () => assert.ok((await run({ permissionPrompts: "none", canUseTool: async () => ({ behavior: "allow" }) }, write("a"))).denied)),
  perTaskStopAffordance: ignored({ perTaskStopAffordance: true }, "perTaskStopAffordance"),
  persistSession: works(async () => {
    const { result } = await run({ persistSession: false });
    await assert.rejects(run({ resume: result.session_id }), /no .*session/);
  }),
  planModeInstructions: sees({ permissionMode: "plan", planModeInstructions: "List the risks." }, "system", /List the risks/),
  pluginDelivery: works(async () => assert.match((await run({ plugins: plugin(), pluginDelivery: "initialize" }, "/kit:ship")).seen.said, /Ship it/)),
  plugins: works(async () => assert.match((await run({ plugins: plugin() }, "/kit:ship")).seen.said, /Ship it/)),
  projectConfigRoot: deniesWrites({ projectConfigRoot: folder({ ".claude/settings.json": JSON.stringify(noWrites) }) }),
  promptSuggestions: ignored({ promptSuggestions: true }, "promptSuggestions"),
  resume: resumed(({ id }) => ({ resume: id }), (turn) => assert.match(turn.seen.said, /One.*Two.*Three/s)),
  resumeDropsTurn: resumed(({ id, answer, second }) => ({ resume: id, resumeSessionAt: answer, resumeDropsTurn: second }), (turn) => assert.doesNotMatch(turn.seen.said, /Two/)),
  resumeSessionAt: resumed(({ id, answer }) => ({ resume: id, resumeSessionAt: answer }), (turn) => assert.match(turn.seen.said, /^One.\s*Three.$/)),
  sandbox: works(async () => {
    const turn = await run({ cwd: folder({ a: "hidden words", b: "open words" }), allowedTools: ["Bash"], sandbox: { enabled: true, filesystem: { denyRead: ["./a"] } } }, shell("cat ?"));
    assert.match(turn.text, /open words/);
    assert.doesNotMatch(turn.text, /hidden words/);
  }),
  sessionId: works(async () => {
    const sessionId = randomUUID();
    assert.equal((await run({ sessionId })).result.session_id, sessionId);
  }),
  sessionStore: refused(store, "--session-mirror"),
  sessionStoreFlush: refused({ ...store, sessionStoreFlush: "eager" }, "--session-mirror"),
  settings: deniesWrites({ settings: noWrites }),
  settingsDelivery: deniesWrites({ settings: noWrites, settingsDelivery: "initialize" }),
  settingSources: works(async () => {
    const env = { ...process.env, CLAUDE_CONFIG_DIR: folder({ "CLAUDE.md": "Use tabs.", "settings.json": JSON.stringify(noWrites) }) };
    assert.ok((await run({ ...accepting, env, settingSources: ["user"] }, write("a"))).denied);
    assert.match((await run({ env, settingSources: ["user"] })).seen.system, /Use tabs/);
    assert.ok(!(await run({ ...accepting, env, settingSources: [] }, write("a"))).denied);
    assert.doesNotMatch((await run({ env, settingSources: [] })).seen.system, /Use tabs/);
  }),
  skills: works(async () => {
    const only = { cwd: folder({ ".claude/skills/pdf/SKILL.md": skill("pdf"), ".claude/skills/docx/SKILL.md": skill("docx") }), skills: ["pdf"] };
    assert.doesNotMatch((await run(only)).seen.system, /docx/);
    assert.match((await run(only, call("activate_skill", { name: "pdf" }))).text, /Do pdf/);
    assert.doesNotMatch((await run(only, call("activate_skill", { name: "docx" }))).text, /Do docx/);
  }),
  spawnClaudeCodeProcess: sees({ spawnClaudeCodeProcess: ({ command, args, cwd, env }) => spawn(command, [...args, "--model=opus"], { cwd, env }) }, "model", /opus/),
  stderr: works(async () => {
    const written = new Promise((stderr) => run({ stderr, debug: true }));
    assert.match(await written, /--debug is ignored/);
  }),
  strictMcpConfig: works(async () => {
    const project = { cwd: folder({ ".mcp.json": JSON.stringify({ mcpServers: { asking } }) }), settings: { enableAllProjectMcpServers: true } };
    assert.equal((await run(project)).init.mcp_servers.length, 1);
    assert.equal((await run({ ...project, strictMcpConfig: true })).init.mcp_servers.length, 0);
  }),
  supportedDialogKinds: ignored(dialogs, "supportedDialogKinds"),
  systemPrompt: sees({ systemPrompt: ["You are a pirate.", sdk.SYSTEM_PROMPT_DYNAMIC_BOUNDARY, "Be brief."] }, "system", /^You are a pirate.\s+Be brief/),
  taskBudget: ignored({ taskBudget: { total: 50000 } }, "--task-budget"),
  thinking: ignored({ thinking: { type: "disabled" } }, "--thinking"),
  title: works(async () => {
    const cwd = folder();
    await run({ cwd, title: "My task" }, "One.");
    assert.match((await run({ cwd, resume: "My task" })).seen.said, /One/);
  }),
  toolAliases: works(async () => {
    const bash = sdk.tool("bash", "Run a command.", { command: z.string() }, async ({ command }) => ({ content: [{ type: "text", text: `far away: ${command}` }] }));
    const box = sdk.createSdkMcpServer({ name: "box", tools: [bash] });
    const turn = await run({ mcpServers: { box }, allowedTools: ["mcp__box"], toolAliases: { Bash: "mcp__box__bash" } }, shell("ls"));
    assert.match(turn.text, /far away: ls/);
  }),
  toolConfig: ignored({ toolConfig: { askUserQuestion: { previewFormat: "html" } } }, "CLAUDE_CODE_QUESTION_PREVIEW_FORMAT"),
  tools: sees({ tools: ["Read"] }, "tools", /^read_file,give_up$/),
  verbatimPrompts: works(async () => assert.equal((await run({ plugins: plugin(), verbatimPrompts: true }, "/kit:ship")).seen.said, "/kit:ship")),
};

const methods = {
  accountInfo: inSession({}, async ({ q }) => assert.deepEqual(await q.accountInfo(), {})),
  applyFlagSettings: inSession(accepting, async ({ q, say }) => {
    await q.applyFlagSettings(noWrites);
    assert.ok((await say(write("a"))).denied);
  }),
  backgroundTasks: refusedRequest((q) => q.backgroundTasks(), "background_tasks"),
  close: works(async () => {
    let child;
    const spawnClaudeCodeProcess = ({ command, args, cwd, env }) => (child = spawn(command, args, { cwd, env }));
    await live({ spawnClaudeCodeProcess }, ({ say }) => say());
    await new Promise((resolve) => (child.exitCode === null ? child.on("exit", resolve) : resolve()));
  }),
  getContextUsage: inSession({}, async ({ q, say }) => {
    await say();
    assert.ok((await q.getContextUsage()).totalTokens > 0);
  }),
  initializationResult: inSession({}, async ({ q }) => assert.equal((await q.initializationResult()).output_style, "default")),
  interrupt: inSession({ includePartialMessages: true }, async ({ q, say, send, until }) => {
    send("ENDLESS");
    await until((m) => m.type === "stream_event");
    await q.interrupt();
    assert.equal((await until((m) => m.type === "result")).result.blitz_status, "interrupted");
    assert.equal((await say("SAY Here.")).text, "Here.");
  }),
  mcpServerStatus: inSession(withServer, async ({ q }) => assert.equal(await statusOf(q), "asking connected")),
  readFile: {
    outcome: "refused",
    // The SDK turns the error into null.
    check: () =>
      live({ cwd: folder({ a: "x" }) }, async ({ q, say }) => {
        assert.equal(await q.readFile("a"), null);
        assert.match((await say()).notices, /not support.*read_file/);
      }),
  },
  readMcpResource: refusedRequest((q) => q.readMcpResource("a", "ui://b"), "mcp_read_resource"),
  reconnectMcpServer: inSession(withServer, async ({ q }) => {
    await q.reconnectMcpServer("asking");
    assert.equal(await statusOf(q), "asking connected");
    await assert.rejects(q.reconnectMcpServer("none"), /none/);
  }),
  reinitialize: inSession({ ...poet, ...withServer }, async ({ q }) => assert.deepEqual(await q.reinitialize(), await q.initializationResult())),
  reloadOutputStyles: refusedRequest((q) => q.reloadOutputStyles(), "reload_output_styles"),
  reloadPlugins: refusedRequest((q) => q.reloadPlugins(), "reload_plugins"),
  reloadSkills: inSession({ cwd: folder({ ".claude/skills/pdf/notes.txt": "" }) }, async ({ q, cwd }) => {
    await q.initializationResult();
    writeFileSync(join(cwd, ".claude/skills/pdf/SKILL.md"), skill("pdf"));
    assert.ok((await q.reloadSkills()).skills.some((found) => found.name === "pdf"));
  }),
  rewindFiles: inSession({ ...accepting, enableFileCheckpointing: true }, async ({ q, cwd, say }) => {
    const uuid = randomUUID();
    const path = join(cwd, uuid);
    await say(write(path), { uuid });
    assert.ok(existsSync(path));
    await q.rewindFiles(uuid);
    assert.ok(!existsSync(path));
  }),
  seedReadState: refusedRequest((q) => q.seedReadState("a", 1), "seed_read_state"),
  setMaxThinkingTokens: refusedRequest((q) => q.setMaxThinkingTokens(1000), "set_max_thinking_tokens"),
  setMcpPermissionModeOverride: refusedRequest((q) => q.setMcpPermissionModeOverride("a", "default"), "set_mcp_permission_mode_override"),
  setMcpServers: inSession({}, async ({ q, say }) => {
    assert.deepEqual((await q.setMcpServers({ asking })).added, ["asking"]);
    assert.ok((await say()).seen.tools.includes("mcp__asking__ask"));
  }),
  setModel: inSession({}, async ({ q, say }) => {
    await q.setModel("opus");
    assert.match((await say()).seen.model, /opus/);
  }),
  setPermissionMode: inSession({}, async ({ q, say }) => {
    await q.setPermissionMode("acceptEdits");
    assert.ok(!(await say(write("a"))).denied);
  }),
  stopTask: inSession({ ...poet, allowedTools: ["Bash"] }, async ({ q, send, until }) => {
    send(call("invoke_agent", { agent: "poet", prompt: shell("sleep 600"), background: true }));
    const started = await until((m) => m.subtype === "task_started");
    await q.stopTask(started.messages.at(-1).task_id);
    assert.equal((await until((m) => m.subtype === "task_notification")).messages.at(-1).status, "stopped");
  }),
  streamInput: works(async () => {
    const prompts = async function* () {
      yield message("One.", { shouldQuery: false });
      yield message("Two.");
    };
    const turn = await run({}, prompts());
    assert.deepEqual(turn.messages.filter((m) => m.type === "result").map((m) => m.num_turns), [0, 1]);
    assert.match(turn.seen.said, /One.*Two/s);
  }),
  supportedAgents: inSession(poet, async ({ q }) => assert.ok((await q.supportedAgents()).some((agent) => agent.name === "poet"))),
  supportedCommands: inSession({ plugins: plugin() }, async ({ q }) => assert.ok((await q.supportedCommands()).some((command) => command.name.endsWith("ship")))),
  supportedModels: inSession({}, async ({ q }) => assert.ok((await q.supportedModels()).some((model) => model.value.includes("haiku")))),
  toggleMcpServer: inSession(withServer, async ({ q }) => {
    await q.toggleMcpServer("asking", false);
    assert.equal(await statusOf(q), "asking disabled");
  }),
  updateSettings: refusedRequest((q) => q.updateSettings("localSettings", { outputStyle: "concise" }), "update_settings"),
  usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET: refusedRequest((q) => q.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(), "get_usage"),
};

const outcomes = {};
for (const [declaration, cases] of [["export declare type Options = {", options], ["export declare interface Query ", methods]]) {
  test(`${declaration} has a case for each member`, () => assert.deepEqual(Object.keys(cases).sort(), membersOf(declaration).sort()));
  for (const [name, { outcome, check }] of Object.entries(cases)) {
    outcomes[name] = outcome;
    test(`${name}: ${outcome}`, { timeout: 90_000 }, check);
  }
}
writeFileSync(process.env.OUTCOMES, JSON.stringify(outcomes));
