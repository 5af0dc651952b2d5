about: The credentials of every well-known agent CLI.
paths:
  - "{~/.codex,${CODEX_HOME:-~/.codex}}/{auth.json,.credentials.json}"
  - "{~/.claude,${CLAUDE_CONFIG_DIR:-~/.claude}}/.credentials.json"
  - "{~,${GEMINI_CLI_HOME:-~}}/.gemini/{oauth_creds.json,mcp-oauth-tokens*.json,gemini-credentials.json,.env}"
  - "{~/.qwen,${QWEN_HOME:-~/.qwen}}/{oauth_creds.json,mcp-oauth-tokens*.json,.env}"
  - "~/.{config/github-copilot/{apps,hosts}.json,local/share/opencode/auth.json,config/cursor/auth.json}"
