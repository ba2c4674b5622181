mcp_servers:
  # com.example/weather-mcp 1.2.0
  # Source: https://git.example.com/weather
  - server_label: weather
    server_description: "Forecasts: hourly, and by day."
    command: ["npx", "-y", "@example/weather@1.2.0", "serve", "--units", "metric", "${MCP_WEATHER_CITY}"]
    env:
      WEATHER_KEY: "${WEATHER_KEY}"
      VERBOSE: "no"
    # Set WEATHER_KEY: From the account page
    # Set MCP_WEATHER_CITY: Where to forecast
    # Optional: WEATHER_PROXY, --port
  - server_label: weather_2
    server_description: "Forecasts: hourly, and by day."
    command: ["uvx", "example-weather@1.2.0rc1"]
  - server_label: weather_3
    server_description: "Forecasts: hourly, and by day."
    server_url: "https://eu.example.com/${MCP_WEATHER_3_TENANT}/mcp"
    headers:
      Authorization: "Bearer ${MCP_WEATHER_3_TOKEN}"
    # Set MCP_WEATHER_3_TENANT
    # Set MCP_WEATHER_3_TOKEN
    # Optional: X-Trace

  # com.example.notes/mcp 3.0.0 (deprecated)
  - server_label: notes
    server_description: "Notes in a folder."
    command: ["docker", "run", "-i", "--rm", "-v", "${MCP_NOTES_FOLDER}:/notes", "-e", "NOTES_PASSWORD", "images.example.com:5000/notes:3.0.0", "--title", "{date} notes"]
    env:
      NOTES_PASSWORD: "${NOTES_PASSWORD}"
    # Set NOTES_PASSWORD
    # Set MCP_NOTES_FOLDER
  - server_label: notes_2
    server_description: "Notes in a folder."
    command: ["docker", "run", "-i", "--rm", "images.example.com/team/notes:3.0.0"]
  # Left out the nuget package Example.Notes: only npm, pypi and oci packages are supported.
  - server_label: notes_3
    server_description: "Notes in a folder."
    server_url: "https://notes.example.com/sse"
    headers:
      X-Api-Key: "${MCP_NOTES_3_X_API_KEY}"
    # Set MCP_NOTES_3_X_API_KEY

  # com.example/idea 0.0.1
  # It lists no package and no remote.
