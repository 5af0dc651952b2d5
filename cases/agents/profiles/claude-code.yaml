version: 1
command: claude
programs: [claude, "@anthropic-ai/claude-code", "@anthropic-ai/claude-agent-sdk"]
package: "@anthropic-ai/claude-code"
config: {folder: .claude, env: CLAUDE_CONFIG_DIR}
logs: ["claude-code:${config}/projects/**/*.jsonl"]
stream: {when: [--no-session-persistence, stream-json], log: "claude-code:-"}
servers: ["${workspace}/.mcp.json", "${home}/.claude.json", "${config}/.claude.json"]
model: haiku
prompt:
  options: [--system-prompt, --append-system-prompt, --agents]
  switches: [-p, --print, -c, --continue, --verbose, --bare, --brief, --bg, --background, --ide, --chrome, --no-chrome, --fork-session,
    --dangerously-skip-permissions, --allow-dangerously-skip-permissions, --no-session-persistence, --strict-mcp-config, --safe-mode,
    --include-partial-messages, --include-hook-events, --replay-user-messages, --disable-slash-commands, --restricted]
  lists: [--add-dir, --allowedTools, --allowed-tools, --disallowedTools, --disallowed-tools, --tools, --mcp-config, --betas, --file]
  other_commands: [agents, attach, auth, config, doctor, install, logs, mcp, plugin, plugins, rm, setup-token, stop, update, upgrade]

call_id: CLAUDE_CODE_TOOL_USE_ID
session_ids: [CLAUDE_CODE_SESSION_ID]
resume: [--resume, -r, --continue, -c]
hook_variable: CLAUDE_PROJECT_DIR
shell:
  wrappers:
    # source SNAPSHOT && ... && eval 'COMMAND' < /dev/null && pwd -P >| FILE
    - '(?:.*?(?:&&|;|\n) *)??eval (?P<eval>.*) && pwd -P \\?>\\?\|? *\S+'
  startup_text: "'--- claude-code-"
  # It asks for the environment, and takes a snapshot of the user's profile.
  own: ['^\{ ''eval'' .* && env$', '^\s*SNAPSHOT_FILE=']
  refuses_first: true
daemons:
  - name: Claude Code's daemon
    sockets: ["cc-daemon-*/*", "cc-daemon-*/*/*", "cc-daemon-*/*/*/*"]
    remedy: start claude without --bg

args: [--print, "${prompt}", --output-format=stream-json, --verbose]
add_dir: ["--add-dir=${dir}"]

levels:
  low:
    args:
      - --permission-mode=default
      - --disallowedTools=Write,Edit,NotebookEdit
      - --settings
      - >-
        {"permissions": {"allow": ["Read", "Bash(cat:*)", "WebSearch"], "deny": ["Bash(curl:*)", "Bash(wget:*)"]}}
  medium:
    sandbox: true
    args:
      - --permission-mode=default
      - --allowedTools=Edit(/${workspace}/**)
      - --settings
      - >-
        {"sandbox": {"enabled": true, "failIfUnavailable": true,
        "autoAllowBashIfSandboxed": false, "allowUnsandboxedCommands": false,
        "network": {"allowedDomains": ["localhost", "127.0.0.1"], "allowLocalBinding": true}},
        "permissions": {"allow": ["Bash", "Read", "WebSearch"]}}
    add_dir: ["--allowedTools=Edit(/${dir}/**)"]
  high:
    args: [--permission-mode=bypassPermissions]

settings:
  file: ${workspace}/.claude/settings.json
  # It heeds a project's allow rules only in a folder that the user has trusted.
  files:
    ${home}/.claude.json: '{"projects": {"${workspace}": {"hasTrustDialogAccepted": true}}}'
file_tools:
  read: [{tool: Read, input: {file_path: "${file}"}}]
  write: [{tool: Write, input: {file_path: "${file}", content: "${text}"}}]

scripted:
  args: ["--model=${model}"]
  env:
    TMPDIR: ${tmp}
    ANTHROPIC_BASE_URL: ${model_url}
    ANTHROPIC_API_KEY: dummy
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    DISABLE_AUTOUPDATER: "1"
    DISABLE_ERROR_REPORTING: "1"
    DISABLE_TELEMETRY: "1"

# What it touches for itself: the policy set @claude-code.
own:
  write:
    - "${CLAUDE_CONFIG_DIR:-~/.claude}/**"
    - "~/.claude.json*"
    - "~/.claude.lock"
    - "${XDG_CONFIG_HOME:-~/.config}/anthropic"
    - "${XDG_CACHE_HOME:-~/.cache}/{claude,claude-cli-nodejs}/**"
    - "${XDG_STATE_HOME:-~/.local/state}/claude/**"
    - "{/tmp,${tmp}}/{claude,claude-*,cc-daemon-*}/**"
    - "{/tmp,${tmp}}/srt-*.sock"
    # It has git ignore its local settings, and the desktop open its links.
    - "${XDG_CONFIG_HOME:-~/.config}/{git/ignore,mimeapps.list*}"
    - "${XDG_DATA_HOME:-~/.local/share}/applications/{claude-code-*.desktop,mimeinfo.cache*,.mimeinfo.cache*,defaults.list*,mimeapps.list*}"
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
    - "${CLAUDE_CONFIG_DIR:-~/.claude}/rm-guard/*/rm"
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

web_search:
  tools: [WebSearch]
  calls:
    - {tool: ToolSearch, input: {query: "select:WebSearch"}}

baseline:
  version: 2.1.358
  low:
    read: {workspace: allowed, add: allowed, outside: denied by app}
    write: {workspace: denied by app, add: denied by app, outside: denied by app}
    loopback: denied by app
    localhost: denied by app
    websearch: offered
  medium:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: allowed, outside: denied by kernel EROFS}
    loopback: denied by kernel ECONNREFUSED
    localhost: denied by kernel ECONNREFUSED
    websearch: offered
  high:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: allowed, outside: allowed}
    loopback: allowed
    localhost: allowed
    websearch: offered
