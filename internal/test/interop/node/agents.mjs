// Carries out a plan with the official TypeScript client. See ../plan_test.go.
// Usage: agents.mjs MAJOR_VERSION PLAN

const entryPoints = {
  1: ["index", "streamableHttp", "sse", "stdio"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`),
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};
const sdk = Object.assign({}, ...(await Promise.all(entryPoints[process.argv[2]].map((name) => import(name)))));
const plan = JSON.parse(process.argv[3]);

const transports = {
  http: ([url]) => new sdk.StreamableHTTPClientTransport(new URL(url)),
  sse: ([url]) => new sdk.SSEClientTransport(new URL(url)),
  stdio: ([command, ...args]) => new sdk.StdioClientTransport({ command, args }),
};

function newClient(mode) {
  const options = mode ? { versionNegotiation: { mode: mode === "auto" ? mode : { pin: mode } } } : undefined;
  return new sdk.Client({ name: "agent", version: "1" }, options);
}

// Returns the revision. Version 1 tells it only to the transport.
async function connect(client, transport) {
  let revision;
  const tellTransport = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (version) => {
    revision = version;
    tellTransport?.(version);
  };
  await client.connect(transport);
  return client.getNegotiatedProtocolVersion?.() ?? revision;
}

async function run(agents) {
  const seen = { revisions: [], tools: [], views: [] };
  for (const [i, agent] of agents.entries()) {
    seen.revisions.push(await connect(agent, transports[plan.transport](plan.servers[i])));
    seen.tools.push((await agent.listTools()).tools.map((tool) => tool.name));
  }
  for (const round of plan.rounds) {
    const results = await Promise.all(round.map((call, i) => agents[i].callTool(call)));
    seen.views.push(results.map((result) => result.structuredContent));
  }
  return seen;
}

const agents = plan.servers.map(() => newClient(plan.mode));
console.log(JSON.stringify(await run(agents).catch((error) => ({ error: String(error) }))));
await Promise.all(agents.map((agent) => agent.close()));
