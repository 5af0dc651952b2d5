about: What uagent touches for itself, with all of @codex.
paths: ["@codex"]
read:
  - "**/node_modules/@unified-agent-sdk/**"
exec:
  - "~/.{bun,local,npm-global,nvm,volta}/**/node_modules/@unified-agent-sdk/**"
network: ["@codex"]
