about: What uagent touches for itself, with all of @claude-code.
paths: ["@claude-code"]
read:
  - "**/node_modules/@unified-agent-sdk/**"
exec:
  - "**/lib/node_modules/@unified-agent-sdk/**"
network: ["@claude-code"]
