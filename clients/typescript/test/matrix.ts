// The TypeScript cells of the compatibility matrix (see tests/compat). Prints what came of each feature.

import { Client as McpClient } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { Client, type Methods } from "../src/index.js";

const [mode, argument = "", ...rest] = process.argv.slice(2);

if (mode === "mcp") {
  const host = new McpClient({ name: "matrix", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await host.connect(new StdioClientTransport({ command: argument, args: rest }));
  console.log(JSON.stringify(await host.callTool({ name: "consult_gemini", arguments: { query: "ping" } })));
  await host.close();
} else {
  const client = new Client({ daemon: false });
  const outcomes: Record<string, boolean> = {};
  for (const [feature, [method, params]] of Object.entries<[keyof Methods, never]>(JSON.parse(argument))) {
    outcomes[feature] = await client.call(method, params).then(() => true, () => false);
  }
  console.log(JSON.stringify(outcomes));
}
