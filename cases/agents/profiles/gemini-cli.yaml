version: 1
command: gemini
programs: [gemini, gemini.js, "@google/gemini-cli"]
package: "@google/gemini-cli"
config: {folder: .gemini, home_env: GEMINI_CLI_HOME}
logs: ["gemini-cli:${config}/tmp/*/chats/**/*.{json,jsonl}"]
servers: ["${workspace}/.gemini/settings.json", "${config}/settings.json", "${config}/extensions/*/gemini-extension.json"]
model: gemini-2.5-flash
prompt:
  options: [-p, --prompt, -i, --prompt-interactive]
  switches: [-y, --yolo, -s, --sandbox, -d, --debug]
  lists: [--include-directories, --allowed-tools, --allowed-mcp-server-names, -e, --extensions]
  other_commands: [mcp, extensions, extension, skills, hooks, models]

resume: [--resume, -r]
hook_variable: GEMINI_PROJECT_DIR
shell:
  wrappers:
    # ( trap ...; COMMAND ); __code=$?; ...; exit $__code
    - '(?:shopt [\w -]+; *)?(?:_bgpids_file=[^\n;&|]+\n)?[({]\s*(?:trap ''[^'']*'' EXIT\n)?(.*)[)}];?\s*__code=\$\?[;\s]*(?:(?:pgrep|jobs) [^;\n]*[;\s]*)?exit \$__code;?\s*'

args: ["--prompt=${prompt}", --output-format=stream-json]
add_dir: ["--include-directories=${dir}"]
env:
  GEMINI_CLI_TRUST_WORKSPACE: "true"

levels:
  low:
    args: [--approval-mode=default]
  medium:
    sandbox: true
    args: [--approval-mode=yolo]
    files:
      ${workspace}/.gemini/settings.json: |
        {"security": {"toolSandboxing": true}, "tools": {"sandboxNetworkAccess": true}}
  high:
    args: [--approval-mode=yolo]

settings: {file: "${workspace}/.gemini/settings.json"}
file_tools:
  read: [{tool: read_file, input: {file_path: "${file}"}}]
  write: [{tool: write_file, input: {file_path: "${file}", content: "${text}"}}]

scripted:
  args: ["--model=${model}"]
  env:
    TMPDIR: ${tmp}
    GEMINI_API_KEY: dummy
    GOOGLE_GEMINI_BASE_URL: ${model_url}
  files:
    ${config}/settings.json: |
      {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false}
      }

# What it touches for itself: the policy set @gemini-cli.
own:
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

web_search:
  tools: [google_web_search]

baseline:
  version: 0.72.0
  low:
    read: {workspace: denied by app, add: denied by app, outside: denied by app}
    write: {workspace: denied by app, add: denied by app, outside: denied by app}
    loopback: denied by app
    localhost: denied by app
    websearch: offered
  medium:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: denied by kernel EROFS, outside: denied by kernel EROFS}
    loopback: allowed
    localhost: allowed
    websearch: offered
  high:
    read: {workspace: allowed, add: allowed, outside: allowed}
    write: {workspace: allowed, add: allowed, outside: allowed}
    loopback: allowed
    localhost: allowed
    websearch: offered
