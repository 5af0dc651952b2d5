about: What the Codex CLI touches for itself.
write:
  - "${CODEX_HOME:-~/.codex}/**"
login:
  - "${CODEX_HOME:-~/.codex}/auth.json"
read:
  - "**/node_modules/@openai/codex*/**"
  - "/etc/codex/**"
  - "~/.agents/**"
exec:
  - "**/node_modules/@openai/codex*/**"
  - "**/bin/{codex,node,bwrap}"
network:
  - "{api,auth}.openai.com:443"
