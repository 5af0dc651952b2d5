about: What Claude Code touches for itself.
write:
  - "${CLAUDE_CONFIG_DIR:-~/.claude}/**"
  - "~/.claude.json*"
  - "~/.claude.lock"
  - "${XDG_CONFIG_HOME:-~/.config}/anthropic"
  - "${XDG_CACHE_HOME:-~/.cache}/{claude,claude-cli-nodejs}/**"
  - "${XDG_STATE_HOME:-~/.local/state}/claude/**"
  - "{/tmp,${tmp}}/{claude,claude-*,cc-daemon-*}/**"
  - "{/tmp,${tmp}}/srt-*.sock"
login:
  - "${CLAUDE_CONFIG_DIR:-~/.claude}/.credentials.json"
read:
  - "**/node_modules/@anthropic-ai/claude-*/**"
  - "${XDG_DATA_HOME:-~/.local/share}/claude/**"
  - "/proc/*/personality"
  - "/proc/tty/ldisc"
exec:
  - "~/.{bun,local,npm-global,nvm,volta}/**/node_modules/@anthropic-ai/claude-*/**"
  - "${XDG_DATA_HOME:-~/.local/share}/claude/versions/*"
network:
  - "*.anthropic.com:443"
  - "claude.ai:443"
  - "platform.claude.com:443"
  # The bridges to its sandbox's proxy.
  - "unix:${tmp}/{claude,srt}-*.sock"
startup:
  # It lists the variables that its sandbox has.
  - >-
    \builtin echo; if \builtin test -n "${ZSH_VERSION-}"; then \builtin typeset +x; else \builtin compgen -e ||
    \builtin export -p | while IFS== \builtin read -r line _; do case $line in 'declare -'*|'export '*) \builtin echo "${line##* }";;
    esac; done; fi && \builtin echo '--- claude-code-env-keys ---'
