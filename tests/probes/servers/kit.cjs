// The least that serves MCP tools. Each parameter is a required string.
const tools = {};
exports.tools = tools;

exports.tool = (name, description, parameters, run) => {
  const properties = Object.fromEntries(parameters.map((each) => [each, { type: "string" }]));
  tools[name] = { name, description, inputSchema: { type: "object", properties, required: parameters }, run };
};

const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} } }),
  "tools/list": () => ({ tools: Object.values(tools) }),
  "tools/call": async (params) => {
    try {
      return { content: [{ type: "text", text: String(await tools[params.name].run(params.arguments)) }] };
    } catch (error) {
      return { content: [{ type: "text", text: error.message }], isError: true };
    }
  },
};

exports.serve = () =>
  require("node:readline").createInterface(process.stdin).on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const refusal = { error: { code: -32601, message: "Method not found" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(methods[method] ? { result: await methods[method](params) } : refusal) }));
  });
