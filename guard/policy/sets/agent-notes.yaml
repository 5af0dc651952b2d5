about: Where an agent has its own tool calls keep plans, notes and scratch files.
write:
  - "${CLAUDE_CONFIG_DIR:-~/.claude}/{plans,todos,tasks,debug,file-history,projects/*/memory,plugins/data}/**"
  - "${CODEX_HOME:-~/.codex}/{tmp,.tmp,memories}/**"
  - "${GEMINI_CLI_HOME:-~}/.gemini/tmp/*/{plans,*/plans,memory}/**"
  - "${QWEN_HOME:-~/.qwen}/{plans,todos,memories,projects/*/memory,tmp/*/background-shells}/**"
  - "/tmp/{claude,claude-*,codex-*,gemini-*,qwen-*}/**"
  # The empty folders that Codex's sandbox mounts over, and SQLite's temporary files.
  - "/tmp/{.agents,.aws,.codex,.git,srt-*.sock}"
