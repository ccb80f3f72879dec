// The least that speaks MCP.
exports.serve = (...names) => {
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} } },
    "tools/list": { tools: names.map((name) => ({ name, inputSchema: { type: "object" } })) },
  };
  require("node:readline").createInterface(process.stdin).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const outcome = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Not found" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  });
};
