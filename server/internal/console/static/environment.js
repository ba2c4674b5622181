// What the server says about an environment.

import { get, post } from "./api.js";

export async function describe(name) {
  const [metadata, { action, reset_observation: observation, state }, { "x-gymd": features }] = await Promise.all(["metadata", "schema", "openapi.json"].map((route) => get(`${name}/${route}`)));
  const onlyTools = action.title === "CallToolAction";
  const hasTools = onlyTools || action.$defs?.CallToolAction !== undefined;
  return {
    name,
    description: metadata.description,
    ownAction: onlyTools ? undefined : action,
    observes: Object.keys(observation.properties ?? {}),
    renders: state["x-renders"] === true,
    hasTools,
    hasCodeMode: hasTools && features.code_mode,
    hasStore: features.store,
    splits: features.tasks ? (await get(`${name}/splits`)).map((split) => split.name) : [],
  };
}

/** Lists the tools as MCP describes them. That holds no session. */
export async function toolsOf(env) {
  if (!env.hasTools) return [];
  const { result, error } = await post(`${env.name}/mcp`, { jsonrpc: "2.0", id: 1, method: "tools/list" });
  if (error) throw new Error(`The tools could not be listed: ${error.message}`);
  return result.tools;
}
