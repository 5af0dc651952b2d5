about: What the Gemini CLI touches for itself.
write:
  - "${GEMINI_CLI_HOME:-~}/.gemini/**"
login:
  - "${GEMINI_CLI_HOME:-~}/.gemini/oauth_creds.json"
