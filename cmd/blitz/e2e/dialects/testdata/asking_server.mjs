// An MCP server on stdio with one tool, which asks the user for a name and returns the answer.
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const form = { type: "object", properties: { name: { type: "string" } } };
let call;

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, result } = JSON.parse(line);
  if (method === "initialize") {
    send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "asking", version: "1" } } });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [{ name: "ask", description: "Ask for a name.", inputSchema: { type: "object" } }] } });
  } else if (method === "tools/call") {
    call = id;
    send({ id: "form", method: "elicitation/create", params: { message: "Who?", requestedSchema: form } });
  } else if (id === "form") {
    send({ id: call, result: { content: [{ type: "text", text: `${result.action} ${result.content?.name}` }] } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "no such method" } });
  }
}
