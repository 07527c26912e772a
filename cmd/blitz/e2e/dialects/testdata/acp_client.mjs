// An editor's part, on the official SDK, which checks each message against the protocol's schema.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

// The SDK only logs a notification that does not fit.
console.error = console.warn = (...what) => {
  console.log(...what);
  process.exit(1);
};

const cwd = process.cwd();
const { session } = methods.agent;
let updates = [];
const approvals = [];
const of = (kind) => updates.filter((update) => update.sessionUpdate === kind);
const said = (kind) => of(kind).map((update) => update.content.text).join("");
const text = (text) => ({ type: "text", text });

async function withBlitz(work) {
  const blitz = spawn(process.argv[2], ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(blitz, "exit");
  const result = await client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(methods.client.session.requestPermission, ({ params }) => {
      approvals.push(params.toolCall);
      return { outcome: { outcome: "selected", optionId: params.options.find((o) => o.kind === "allow_once").optionId } };
    })
    .onRequest(methods.client.elicitation.create, ({ params }) => ({
      action: "accept",
      content: { answer: params.requestedSchema.properties.answer.enum[1] },
    }))
    .connectWith(ndJsonStream(Writable.toWeb(blitz.stdin), Readable.toWeb(blitz.stdout)), async (agent) => {
      const clientCapabilities = { elicitation: { form: {} } };
      const hello = await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities });
      assert.equal(hello.protocolVersion, PROTOCOL_VERSION);
      await agent.request(methods.agent.authenticate, { methodId: hello.authMethods[0].id });
      return work(agent);
    });
  blitz.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  return result;
}

const sessionId = await withBlitz(async (agent) => {
  const { sessionId, modes, configOptions } = await agent.request(session.new, { cwd, mcpServers: [] });
  assert.equal(modes.currentModeId, "default");
  assert.deepEqual(configOptions.map((option) => option.category), ["mode", "model", "thought_level"]);
  const picked = await agent.request(session.setConfigOption, { sessionId, configId: "effort", value: "low" });
  assert.equal(picked.configOptions[2].currentValue, "low");
  const prompt = async (...prompt) => (await agent.request(session.prompt, { sessionId, prompt })).stopReason;

  const selection = { type: "resource", resource: { uri: `file://${cwd}/a.txt#L1:1`, text: "the selection" } };
  assert.equal(await prompt(text("Edit this."), selection), "end_turn");
  assert.deepEqual(approvals[0].content, [{ type: "diff", path: `${cwd}/a.txt`, oldText: "old\n", newText: "new\n" }]);
  assert.equal(readFileSync("a.txt", "utf8"), "new\n");
  assert.equal(of("plan")[0].entries[0].content, "Edit");
  assert.ok(of("available_commands_update")[0].availableCommands.some((command) => command.name === "compact"));

  const running = prompt(text("Take long."));
  while (!existsSync("started")) await sleep(20);
  await agent.notify(session.cancel, { sessionId });
  assert.equal(await running, "cancelled");
  assert.equal(of("tool_call_update").at(-1).status, "failed");

  await agent.request(session.setMode, { sessionId, modeId: "plan" });
  assert.equal(await prompt(text("Are you there?")), "end_turn");
  assert.equal(of("current_mode_update")[0].currentModeId, "plan");
  assert.equal(said("agent_message_chunk"), "Edited.Still here.");
  return sessionId;
});

updates = [];
await withBlitz(async (agent) => {
  assert.equal((await agent.request(session.list, { cwd })).sessions[0].sessionId, sessionId);
  await agent.request(session.load, { sessionId, cwd, mcpServers: [] });
  assert.equal(of("user_message_chunk").length, 3);
  assert.equal(said("agent_message_chunk"), "Edited.Still here.");
});
