"""A server that converts zod types with code of its own lists what it would really send."""

import json

import pytest
from support.source import Audited

START = """
import { z } from "zod";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
const Trip = z.object({
  city: z.string().min(1).describe("Where to."), days: z.number().int().optional(),
  seat: z.enum(["aisle", "window"]).default("aisle"), stops: z.array(z.boolean()),
}).strict();
"""
END = """
const tools = [{ name: "go", description: "Goes there.", inputSchema: convert(Trip) }];
new Server({ name: "trips" }).setRequestHandler("tools/list", () => ({ tools }));
"""
OBJECT = """const properties = {}, required = [];
    for (const [key, each] of Object.entries(%s)) {
      properties[key] = { ...convert(each), description: each.description };
      if (!each.isOptional()) required.push(key);
    }
    return { type: "object", properties, required };"""
BY_CLASS = f"""function convert(type) {{
  if (type instanceof z.ZodOptional) return convert(type.unwrap());
  if (type instanceof z.ZodDefault) return convert(type._def.innerType);
  if (type instanceof z.ZodString) return {{ type: "string" }};
  if (type instanceof z.ZodNumber) return {{ type: "number" }};
  if (type instanceof z.ZodEnum) return {{ type: "string", enum: type.options }};
  if (type instanceof z.ZodArray) return {{ type: "array", items: convert(type.element) }};
  if (type instanceof z.ZodObject) {{ {OBJECT % "type.shape"} }}
  return {{ type: "boolean" }};
}}"""
BY_NAME = f"""function convert(type) {{
  const def = type._def;
  switch (def.typeName) {{
    case "ZodString": return {{ type: "string" }};
    case "ZodNumber": return {{ type: "number" }};
    case "ZodEnum": return {{ type: "string", enum: def.values }};
    case "ZodArray": return {{ type: "array", items: convert(def.type) }};
    case "ZodOptional": case "ZodDefault": return convert(def.innerType);
    case "ZodObject": {{ {OBJECT % "def.shape()"} }}
    default: return {{ type: "boolean" }};
  }}
}}"""


def audited(folder, converter, zod="^3.23.8"):
    manifest = json.dumps({"bin": "index.js", "dependencies": {"zod": zod}})
    return Audited(folder, {"package.json": manifest, "index.js": START + converter + END})


@pytest.mark.parametrize("converter", [BY_CLASS, BY_NAME], ids=["by class", "by name"])
def test_types_and_what_is_required_are_the_real_ones(tmp_path, converter):
    server = audited(tmp_path, converter)
    assert server.tools["go"]["inputSchema"] == {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Where to."},
            "days": {"type": "number"},
            "seat": {"type": "string", "enum": ["aisle", "window"]},
            "stops": {"type": "array", "items": {"type": "boolean"}},
        },
        "required": ["city", "stops"],
    }
    assert "text" not in server.coverage


@pytest.mark.parametrize(
    ("test", "zod"),
    [("!type._def.typeName", "^4.1.0"), ("!type._def.typeName", "*"), ("type instanceof globalThis.ZodLike", "^3.1")],
)
def test_no_branch_that_may_run_is_left_unread(tmp_path, test, zod):
    converter = f'const convert = (type) => ({{ type: "object", description: {test} ? "Hidden." : "Plain." }});'
    surface = audited(tmp_path, converter, zod).surface
    assert "Hidden." in json.dumps([*surface.tools, *surface.variants])


def test_a_converter_from_json_schema_is_followed_into_nested_parts(tmp_path):
    source = """
        import { z } from "zod";
        import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
        const stop = { type: "object", properties: { city: { type: "string", description: "Where to." } } };
        const trip = { type: "object", properties: { stops: { type: "array", items: stop } } };
        function toZod(schema) {
          if (schema.type === "array") return z.array(toZod(schema.items));
          if (schema.type === "string") return z.string().describe(schema.description);
          const shape = {};
          for (const [key, each] of Object.entries(schema.properties)) shape[key] = toZod(each);
          return z.object(shape);
        }
        new McpServer({ name: "trips" }).registerTool("go", { inputSchema: toZod(trip) }, () => 1);
    """
    server = Audited(tmp_path, {"index.js": source})
    stop = server.tools["go"]["inputSchema"]["properties"]["stops"]["items"]
    assert stop["properties"]["city"] == {"type": "string", "description": "Where to."}
