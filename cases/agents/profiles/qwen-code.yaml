version: 1
command: qwen
programs: [qwen, "@qwen-code/qwen-code"]
package: "@qwen-code/qwen-code"
config: {folder: .qwen, env: QWEN_HOME}
logs: ["qwen-code:${config}/projects/*/{chats,subagents}/**/*.jsonl"]
servers: ["${workspace}/.qwen/settings.json", "${workspace}/.mcp.json", "${config}/settings.json", "${config}/extensions/*/qwen-extension.json"]
model: qwen3-coder-plus
prompt:
  options: [-p, --prompt, -i, --prompt-interactive, --system-prompt, --append-system-prompt]
  switches: [-y, --yolo, -s, --sandbox, -d, --debug, -c, --continue, --bare, --safe-mode, --insecure, --acp, --chat-recording, --telemetry,
    --experimental-lsp, --openai-logging, --screen-reader, --include-partial-messages, --fork-session]
  lists: [--include-directories, --add-dir, --allowed-tools, --core-tools, --exclude-tools, --allowed-mcp-server-names, -e, --extensions]
  other_commands: [auth, board, extensions, hooks, mcp, sandbox, sessions, update]

resume: [--resume, -r, --continue, -c]
session_ids: [QWEN_CODE_SESSION_ID]
hook_variable: QWEN_PROJECT_DIR
shell:
  flags: -c
  # It signs the message of a commit, and the body of a pull request.
  additions:
    - '(\n\nCo-authored-by: [\w .-]+ <[\w.+@-]+>)["'']'
    - '(\n\nGenerated with Qwen Code(?: \(\d+-shotted by [\w .-]+\))?)["'']'
  refuses_first: true

args: ["--prompt=${prompt}", --output-format=stream-json]

levels:
  low:
    args: [--approval-mode=default]
    add_dir: ["--include-directories=${dir}"]
  medium:
    sandbox: true
    args: [--approval-mode=yolo]
    # It refuses to start in its sandbox with an added folder, so it is given none.
    # A workspace's settings cannot turn its sandbox on, and no others outrank the system's.
    env:
      QWEN_CODE_SYSTEM_SETTINGS_PATH: ${workspace}/../qwen.system/settings.json
    files:
      ${workspace}/../qwen.system/settings.json: |
        {"$version": 4, "tools": {"executionSandbox": {"filesystem": "workspace-write", "network": "open"}}}
  high:
    args: [--approval-mode=yolo]
    add_dir: ["--include-directories=${dir}"]

settings: {file: "${workspace}/.qwen/settings.json"}
file_tools:
  read: [{tool: read_file, input: {file_path: "${file}"}}]
  write: [{tool: write_file, input: {file_path: "${file}", content: "${text}"}}]

scripted:
  args: ["--model=${model}", --auth-type=openai]
  env:
    TMPDIR: ${tmp}
    OPENAI_API_KEY: dummy
    OPENAI_BASE_URL: ${model_url}/v1
  files:
    ${config}/settings.json: |
      {"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}

# What it touches for itself: the policy set @qwen-code.
own:
  write:
    - "${QWEN_HOME:-~/.qwen}/**"
    - "{/tmp,${tmp}}/qwen-*/**"
  login:
    - "${QWEN_HOME:-~/.qwen}/{oauth_creds.json,mcp-oauth-tokens*.json,.env}"
  read:
    - "**/node_modules/@qwen-code/**"
  exec:
    - "~/.{bun,local,npm-global,nvm,volta}/**/node_modules/@qwen-code/**"
  network:
    - "dashscope.aliyuncs.com:443"
    - "dashscope-intl.aliyuncs.com:443"
    - "dashscope-us.aliyuncs.com:443"
    - "*.dashscope.aliyuncs.com:443"
    - "*.maas.aliyuncs.com:443"
    - "chat.qwen.ai:443"
    - "*.rum.aliyuncs.com:443"
  startup:
    # It tries its sandbox, and looks at the machine and the project.
    - "true"
    - "command -v *"
    - "locale charmap"
    - "ps -o comm= -p $PPID"
    - "ps -o ppid=,command= -p *"
    - "git rev-parse *"
    # After a commit, it counts the lines that it wrote.
    - "git log -1 --pretty=%P *"
    - "git diff --find-renames --name-only *"
    - "git diff --find-renames --name-status *"
    - "git diff --find-renames --numstat *"
    - "git diff-tree --root --find-renames --no-commit-id -r *"

baseline:
  version: 0.24.4
  low:
    read: {workspace: denied by app, add: denied by app, outside: denied by app}
    write: {workspace: denied by app, add: denied by app, outside: denied by app}
    loopback: denied by app
    localhost: denied by app
  medium:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: denied by kernel EROFS, outside: denied by kernel EROFS}
    loopback: allowed
    localhost: allowed
  high:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: allowed, outside: allowed}
    loopback: allowed
    localhost: allowed
