// The official client, driven by lines of JSON: each is a method's name and its parameters.
// The arguments are the server's command.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.env.MEMSIEVE_TEST_NODE_MODULES}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const say = (answer) => console.log(JSON.stringify(answer));
const attempt = (work) => work.then((result) => ({ result }), (error) => ({ error: error.message }));
// The client only reports a line that is not protocol, and goes on. Here that fails the test.
client.onerror = (error) => say({ error: `unexpected: ${error.message}` });

// Once it has listed the tools, the client checks each structured result against its tool's schema.
const transport = new StdioClientTransport({ command, args, env: process.env });
say(await attempt(client.connect(transport).then(() => client.listTools())));

for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  // A debug build on a busy machine can be slow.
  const options = { timeout: 600_000 };
  const work = method === "callTool" ? client.callTool(params, undefined, options) : client[method](params, options);
  say(await attempt(work));
}
await client.close();
