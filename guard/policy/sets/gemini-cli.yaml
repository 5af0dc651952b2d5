about: What the Gemini CLI touches for itself.
write:
  - "${GEMINI_CLI_HOME:-~}/.gemini/**"
  - "{/tmp,${tmp}}/gemini-*/**"
login:
  - "${GEMINI_CLI_HOME:-~}/.gemini/oauth_creds.json"
read:
  - "**/node_modules/@google/gemini-cli*/**"
exec:
  - "~/.{bun,local,npm-global,nvm,volta}/**/node_modules/@google/gemini-cli*/**"
network:
  - "generativelanguage.googleapis.com:443"
  - "cloudcode-pa.googleapis.com:443"
  - "oauth2.googleapis.com:443"
  - "play.googleapis.com:443"
