about: The settings, hooks and MCP lists of agents, in the home folder and in the project, and the instructions that they follow in every project.
write:
  - "{~/.claude,${CLAUDE_CONFIG_DIR:-~/.claude},${project}/.claude,${workspace}/.claude}/{settings.json,settings.local.json,.claude.json,hooks/**}"
  - "{~/.codex,${CODEX_HOME:-~/.codex},${project}/.codex,${workspace}/.codex}/{config.toml,hooks.json,hooks/**,rules/**}"
  - "{~,${GEMINI_CLI_HOME:-~},${project},${workspace}}/.gemini/{settings.json,trustedFolders.json,.env,hooks/**,policies/**}"
  - "{~/.qwen,${QWEN_HOME:-~/.qwen},${project}/.qwen,${workspace}/.qwen}/{settings.json,trustedFolders.json,.env,hooks/**}"
  - "{~,${project},${workspace}}/{.claude.json,.mcp.json,.cursor/{mcp,hooks,cli}.json,.vscode/{mcp,tasks}.json,.kiro/settings/mcp.json,.amazonq/mcp.json}"
  - "~/.{codeium/windsurf/mcp_config.json,continue/config.*,config/Claude/claude_desktop_config.json,config/Code/User/mcp.json}"
  - "${CLAUDE_CONFIG_DIR:-~/.claude}/plugins/**/{installed_plugins.json,plugin.json,hooks.json,.mcp.json}"
  - "${GEMINI_CLI_HOME:-~}/.gemini/extensions/*/gemini-extension.json"
  - "{~/.claude,${CLAUDE_CONFIG_DIR:-~/.claude}}/{CLAUDE.md,rules/**,commands/**,agents/**,skills/**/SKILL.md}"
  - "{~/.codex,${CODEX_HOME:-~/.codex}}/{AGENTS.md,AGENTS.override.md,prompts/**,skills/**/SKILL.md}"
  - "{~,${GEMINI_CLI_HOME:-~}}/.gemini/{GEMINI.md,commands/**,skills/**/SKILL.md}"
  - "{~/.qwen,${QWEN_HOME:-~/.qwen}}/{QWEN.md,rules/**,commands/**,agents/**,skills/**/SKILL.md,extensions/*/qwen-extension.json}"
