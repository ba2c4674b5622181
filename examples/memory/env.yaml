# Needs: npm install --global @modelcontextprotocol/server-memory@2026.8.31
name: memory
description: Keep a knowledge graph of services up to date. Read the task, change the graph, then submit.
version: 1.0.0
mcp_servers:
  - server_label: graph
    command: [mcp-server-memory]
    env:
      MEMORY_FILE_PATH: ${EPISODE_DIR}/graph.jsonl
    episode_files: start
    allowed_tools: [search_nodes, open_nodes, create_relations, delete_relations]
tasks: tasks.jsonl
max_steps: 10
replayable: true
reward:
  sum:
    - name: moved
      python: reward.py:moved
      inputs:
        graph: {tool: graph__read_graph}
    - {failed_call: true, name: failed_calls, weight: -0.1}
