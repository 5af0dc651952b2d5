about: What uagent touches for itself, with all of @claude-code.
paths: ["@claude-code"]
read:
  - "**/node_modules/@unified-agent-sdk/**"
exec:
  - "~/.{bun,local,npm-global,nvm,volta}/**/node_modules/@unified-agent-sdk/**"
network: ["@claude-code"]
