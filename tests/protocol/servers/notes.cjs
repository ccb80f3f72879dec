// The same server on either generation of the official TypeScript SDK.
const { z } = require("zod");

const text = (words) => ({ content: [{ type: "text", text: words }] });

module.exports = ({ McpServer, ResourceTemplate }, shape, notifier) => () => {
  const server = new McpServer({ name: "notes", version: "1" }, { instructions: "Keep notes short." });
  server.registerTool(
    "add_note",
    {
      description: "Adds a note. Ünïcode is fine ✓",
      inputSchema: shape({ title: z.string().describe("The note's title"), stars: z.int().default(1) }),
      _meta: { ui: { resourceUri: "ui://notes/editor" } },
    },
    ({ title, stars }) => text(`added ${title} ${stars}`),
  );
  server.registerTool("tidy", { description: "Reports its progress." }, async (context) => {
    await notifier(context)({ method: "notifications/progress", params: { progressToken: "p", progress: 1, total: 2 } });
    return text("tidied");
  });
  server.registerPrompt(
    "summary",
    { description: "Sums a topic up.", argsSchema: shape({ topic: z.string() }) },
    ({ topic }) => ({ messages: [{ role: "user", content: { type: "text", text: `Sum up ${topic}.` } }] }),
  );
  server.registerResource("index", "notes://index", {}, (uri) => ({ contents: [{ uri: uri.href, text: "private notes" }] }));
  server.registerResource("page", new ResourceTemplate("ui://notes/{page}", { list: undefined }), {}, (uri, { page }) => ({
    contents: [{ uri: uri.href, text: `<p>${page}</p>` }],
  }));
  return server;
};
