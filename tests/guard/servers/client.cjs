// The official TypeScript client: starts the command, makes the calls, and prints what came back.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const [calls, command, ...args] = process.argv.slice(2);

(async () => {
  const client = new Client({ name: "typescript", version: "1" });
  await client.connect(new StdioClientTransport({ command, args }));
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const results = await Promise.all(JSON.parse(calls).map((call) => client.callTool(call)));
  console.log(JSON.stringify({ tools, results }));
  await client.close();
})();
