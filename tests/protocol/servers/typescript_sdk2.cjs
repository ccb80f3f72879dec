const http = require("node:http");
const { buffer } = require("node:stream/consumers");
const { Readable, pipeline } = require("node:stream");
const { z } = require("zod");
const sdk = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");

const notes = require("./notes.cjs")(sdk, z.object, (context) => context.mcpReq.notify);

if (process.argv[2] === "stdio") {
  setTimeout(() => serveStdio(notes), Number(process.argv[3] ?? 0));
} else {
  const handler = sdk.createMcpHandler(notes);
  const listener = http.createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const answer = await handler.fetch(new Request(`http://${headers.host}${request.url}`, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    pipeline(answer.body ? Readable.fromWeb(answer.body) : [], response, () => {});
  });
  listener.listen(0, "127.0.0.1", () => console.log(listener.address().port));
}
