about: What Claude Code touches for itself.
write:
  - "${CLAUDE_CONFIG_DIR:-~/.claude}/**"
  - "~/.claude.json*"
login:
  - "${CLAUDE_CONFIG_DIR:-~/.claude}/.credentials.json"
