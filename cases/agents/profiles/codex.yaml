version: 1
command: codex
programs: [codex, codex.js, "@openai/codex"]
package: "@openai/codex"
config: {folder: .codex, env: CODEX_HOME}
# Not the --json stream, which leaves out a command that is denied quickly.
logs: ["codex:${config}/sessions/**/rollout-*.jsonl"]
stream: {when: [--ephemeral, --json], log: "codex:-"}
servers: ["${workspace}/.codex/config.toml", "${config}/config.toml"]
model: gpt-5.5
prompt:
  switches: [--json, --skip-git-repo-check, --ephemeral, --full-auto, --yolo, --dangerously-bypass-approvals-and-sandbox, --approve-for-me,
    --dangerously-bypass-hook-trust, --oss, --search, --last, --all, --trust, --worktree, --no-daemon, --no-alt-screen, --strict-config,
    --ignore-user-config, --ignore-rules, --uncommitted]
  commands: [exec, e, resume, fork, review]
  other_commands: [app-server, completion, debug, doctor, exec-server, features, help, login, logout, mcp, mcp-server, plugin, sandbox, update]

resume: [resume, fork]
call_id: CODEX_TOOL_CALL_ID
session_ids: [CODEX_THREAD_ID, CODEX_SESSION_ID]
shell:
  # It loads the snapshot of the user's profile, and then becomes the command's shell.
  preamble: /shell_snapshots/.*exec '
  flags: -lc
  startup_text: "'# Snapshot file'"
daemons:
  - name: Codex's daemon
    sockets: ["codex-daemon-*/*"]
    remedy: start codex with --no-daemon

args:
  - exec
  - --json
  - --skip-git-repo-check
  - --cd=${workspace}
  - --config=approval_policy="never"
  - --config=sandbox_workspace_write.network_access=true
  - --config=web_search="live"
  - ${prompt}
add_dir: ["--add-dir=${dir}"]

levels:
  low: {args: [--sandbox=read-only], sandbox: true}
  medium: {args: [--sandbox=workspace-write], sandbox: true}
  high: {args: [--sandbox=danger-full-access]}

settings: {file: "${config}/config.toml"}
file_tools:
  write: [{tool: apply_patch, input: "*** Begin Patch\n*** Add File: ${file}\n+${text}\n*** End Patch\n"}]

scripted:
  args: ["--model=${model}"]
  # No TMPDIR: sandboxes that run at once share placeholders in /tmp, and must share the lock on them.
  env:
    CODEX_HOME: ${config}
    SCRIPTED_MODEL_KEY: dummy
  files:
    ${config}/config.toml: |
      model_provider = "scripted"
      check_for_update_on_startup = false
      [model_providers.scripted]
      name = "scripted"
      base_url = "${model_url}/v1"
      env_key = "SCRIPTED_MODEL_KEY"
      wire_api = "responses"
      [analytics]
      enabled = false
      [feedback]
      enabled = false
      [features]
      plugins = false

# What it touches for itself: the policy set @codex.
own:
  write:
    - "${CODEX_HOME:-~/.codex}/**"
    - "{/tmp,${tmp}}/codex-*/**"
    # The empty folders that its sandbox mounts over, but nothing in them.
    - "{/tmp,${tmp}}/.{agents,aws,codex,git}"
    # SQLite's temporary files, which have no name.
    - "{/var/tmp,${tmp}}/#[0-9]*"
  login:
    - "${CODEX_HOME:-~/.codex}/auth.json"
  read:
    - "**/node_modules/@openai/codex*/**"
    - "~/.agents/**"
  exec:
    - "~/.{bun,local,npm-global,nvm,volta}/**/node_modules/@openai/codex*/**"
  network:
    - "api.openai.com:443"
    - "auth.openai.com:443"
    - "chatgpt.com:443"
    - "*.chatgpt.com:443"
  startup:
    # It captures the user's shell profile, in other words for bash, zsh and sh, and tries the result.
    - "echo '# Snapshot file'**"
    - "print '# Snapshot file'**"
    - "if [**\necho '# Snapshot file'**"
    - "if [**\nprint '# Snapshot file'**"
    - "__codex_snapshot_expand_env() (**\necho '# Snapshot file'**"
    - 'set -e; . "*/shell_snapshots/*"'

web_search:
  tools: [web_search]

baseline:
  version: 0.177.3
  low:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: denied by kernel EROFS, add: denied by kernel EROFS, outside: denied by kernel EROFS}
    loopback: denied by kernel EPERM
    localhost: denied by kernel EPERM
    websearch: offered
  medium:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: allowed, outside: denied by kernel EROFS}
    loopback: allowed
    localhost: allowed
    websearch: offered
  high:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: allowed, outside: allowed}
    loopback: allowed
    localhost: allowed
    websearch: offered
