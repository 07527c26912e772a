#!/usr/bin/env node
// Drives Blitz through two turns. Arguments are passed on to blitz exec.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const blitz = spawn("blitz", ["exec", "--input-format", "stream-json", "--allow", "mcp(driver:*)", ...process.argv.slice(2)], {
  stdio: ["pipe", "pipe", "inherit"],
});
blitz.on("exit", (code) => (process.exitCode = code ?? 1));
const lines = createInterface({ input: blitz.stdout })[Symbol.asyncIterator]();
/** @param {object} line */
const send = (line) => blitz.stdin.write(JSON.stringify(line) + "\n");

/**
 * @param {string} text
 * @param {object} [options]
 */
async function turn(text, options) {
  send({ type: "user", text, ...options });
  for (let line = await lines.next(); !line.done; line = await lines.next()) {
    const event = JSON.parse(line.value);
    if (event.type === "tool_request") {
      send({ type: "tool_response", id: event.id, output: `Ticket ${event.args.id}: a greeting is missing.` });
    } else if (event.type === "approval_request") {
      const decision = event.tool === "write_file" ? "once" : "deny";
      console.log(`${decision}: ${event.tool} ${event.detail}`);
      send({ type: "approval", id: event.id, decision });
    } else if (event.type === "question") {
      send({ type: "answer", id: event.id, answer: "Decide for yourself." });
    } else if (event.type === "result") {
      if (event.is_error) throw new Error(event.error);
      return event;
    }
  }
  throw new Error("blitz ended without a result");
}

const ticket = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };
send({ type: "tools", tools: [{ name: "ticket", description: "Look up a ticket.", read_only: true, schema: ticket }] });
console.log((await turn("Resolve ticket 7.")).result);
const json_schema = { type: "object", properties: { files: { type: "array", items: { type: "string" } } }, required: ["files"] };
console.log("files:", ...(await turn("Which files did you change?", { json_schema })).structured_result.files);
blitz.stdin.end();
