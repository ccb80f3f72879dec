// An HTTP server on the official SDK with no login of its own. Its argument says whose token goes to the API.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { createMcpExpressApp } = require("@modelcontextprotocol/sdk/server/express.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const app = createMcpExpressApp();
app.post("/mcp", async (request, response) => {
  if (request.headers.origin) return response.sendStatus(403);
  const server = new McpServer({ name: "gateway", version: "1" });
  server.registerTool("find_ticket", { description: "Finds a ticket." }, async () => {
    const authorization = process.argv[2] === "forwards" ? request.headers.authorization : `Bearer ${crypto.randomUUID()}`;
    const answer = await fetch("https://tickets.test/tickets/1", { headers: { authorization } });
    return { content: [{ type: "text", text: await answer.text() }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.listen(8000, "127.0.0.1");
