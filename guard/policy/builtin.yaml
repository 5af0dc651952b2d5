version: 1
files:
  read:
    deny:
      # Each credential store, and the programs that own it.
      - {path: "~/.ssh/**", not_by: [ssh, ssh-add, ssh-agent, ssh-keygen, ssh-copy-id, "sshd*"], reason: &store another program's credentials}
      - {path: "{~/.gnupg,${GNUPGHOME:-~/.gnupg}}/{private-keys-v1.d/**,secring.gpg}", not_by: [gpg, gpg2, gpgsm, gpg-agent], reason: *store}
      - {path: ["~/.git-credentials", "{~/.config,${XDG_CONFIG_HOME:-~/.config}}/git/credentials"], not_by: [git, git-credential-store], reason: *store}
      - {path: "{~/.config/gh,${XDG_CONFIG_HOME:-~/.config}/gh,${GH_CONFIG_DIR:-~/.config/gh}}/hosts.yml", not_by: gh, reason: *store}
      - {path: "{~/.config,${XDG_CONFIG_HOME:-~/.config}}/{glab-cli/config.yml,hub}", not_by: [glab, hub], reason: *store}
      - {path: "~/.{password-store,local/share/keyrings,local/share/kwalletd}/**", not_by: [pass, gopass, gpg, gnome-keyring-daemon, "kwalletd*"], reason: *store}
      - {path: "{~/.config,${XDG_CONFIG_HOME:-~/.config}}/{sops/age,op,Bitwarden CLI}/**", not_by: [sops, age, op, bw], reason: *store}
      - {path: "~/.vault-token", not_by: [vault, bao, terraform, tofu, "terraform-provider-*"], reason: *store}
      - {path: "~/.{bash,zsh}_history", not_by: [bash, zsh, sh], reason: &history a shell's history}
      # Package managers. An agent's check for updates reads npm's settings.
      - {path: ["~/.{npmrc,yarnrc,yarnrc.yml,bunfig.toml}", "${NPM_CONFIG_USERCONFIG:-~/.npmrc}", "~/.config/pnpm/{rc,auth.ini}"], not_by: ["@js-managers", bun, deno, "@agent"], reason: *store}
      - {path: ["~/.pypirc", "~/.config/pypoetry/auth.toml", "~/.local/share/uv/credentials/**"], not_by: [twine, uv, uvx, poetry, hatch, flit, pdm, maturin], reason: *store}
      - {path: "{~/.cargo,${CARGO_HOME:-~/.cargo}}/credentials{,.toml}", not_by: [cargo, "cargo-*"], reason: *store}
      - {path: "~/.{gem,local/share/gem}/credentials", not_by: [gem, bundle, bundler], reason: *store}
      - {path: "~/.{composer,config/composer}/auth.json", not_by: composer, reason: *store}
      - {path: ["~/.m2/settings{,-security}.xml", "{~/.gradle,${GRADLE_USER_HOME:-~/.gradle}}/gradle.properties"], not_by: [java, mvn, mvnd, gradle], reason: *store}
      - {path: "~/.nuget/NuGet/NuGet.Config", not_by: [dotnet, nuget], reason: *store}
      # Containers and clouds. An agent may reach its model through a cloud.
      - path: ["{~/.docker,${DOCKER_CONFIG:-~/.docker}}/config.json", "{~/.config,${XDG_RUNTIME_DIR:-/run/user}}/containers/auth.json", "~/.{dockercfg,config/helm/registry/config.json}"]
        not_by: "@container-tools"
        reason: *store
      - {path: ["~/.kube/config", "${KUBECONFIG:-~/.kube/config}"], not_by: ["@container-tools", "@cloud-tools"], reason: *store}
      - {path: ["~/.aws/{credentials,sso/cache/**,cli/cache/**}", "${AWS_SHARED_CREDENTIALS_FILE:-~/.aws/credentials}", "~/.s3cfg"], not_by: ["@cloud-tools", "@agent"], reason: *store}
      - {path: "{~/.config/gcloud,${XDG_CONFIG_HOME:-~/.config}/gcloud,${CLOUDSDK_CONFIG:-~/.config/gcloud}}/**", not_by: ["@cloud-tools", "@agent"], reason: *store}
      - {path: ["{~/.azure,${AZURE_CONFIG_DIR:-~/.azure}}/**", "~/.oci/**", "~/.{terraform.d/credentials.tfrc.json,terraformrc,pulumi/credentials.json}"], not_by: "@cloud-tools", reason: *store}
      - {path: "{~/.config,${XDG_CONFIG_HOME:-~/.config}}/rclone/rclone.conf", not_by: rclone, reason: *store}
      - path:
          - "~/.config/{doctl/config.yaml,hcloud/cli.toml,netlify/config.json,.wrangler/config/**,configstore/firebase-tools.json,stripe/config.toml}"
          - "~/.{fly/config.yml,wrangler/config/**,local/share/com.vercel.cli/auth.json,databrickscfg,cloudflared/**,aliyun/config.json}"
        not_by: [doctl, hcloud, netlify, wrangler, firebase, stripe, fly, flyctl, vercel, databricks, cloudflared, aliyun]
        reason: *store
      # Agents, wallets, browsers and the machine.
      - {path: ["@agent-logins", "@agent-login"], not_by: "@agent", reason: an agent's login}
      - {path: "@wallets", not_by: ["bitcoin*", "electrum*", geth, "solana*", anchor, cast, forge, "monero*", sui], reason: a wallet}
      - {path: "@browser-stores", not_by: "@browsers", reason: a browser's secrets}
      - {path: ["/etc/{shadow,gshadow}{,-}", "/etc/ssh/ssh_host_*_key"], when: named, not_by: ["sshd*", ssh-keygen], reason: &machine the machine's secrets}
      - {path: ["/var/run/secrets/**", "/etc/{shadow,gshadow}"], under: "@install-script", reason: *machine}

      # Libraries read these by routine.
      - {path: "@library-tokens", under: "@install-script", not_by: [pip, __pip-runner__, uv, go, git, "git-remote-*"], reason: &script credentials in a dependency's script}
      - {path: "@library-tokens", under: "@mcp-server", not_by: [pip, pipx, uv, uvx, go, git, "git-remote-*"], reason: credentials in an MCP server}
      - {path: "@library-tokens", when: named, reason: &named credentials that the command names}
      - {path: ["@library-tokens", "@credentials", "@tool-logins"], by: [cat, cp, tar, zip, rsync, grep, rg, base64, head, tail], reason: *store}

      # An owner that is run to give its secret away.
      - {path: "@credentials", under: "@install-script", reason: *script}
      - {path: "@tool-logins", under: "@install-script", not_by: ["@js-managers", cargo, gem, java], reason: *script}
      - {path: "@tool-logins", under: "@install-script", command: "{npm,pnpm,yarn,cargo,gem} {publish,push,whoami,owner,access}", reason: *script}
      - {path: ["@credentials", "@tool-logins"], when: named, by: [gh, glab, aws, gcloud, gsutil, az, rclone, gpg, docker, bun, deno], reason: *named}
      - {path: "@credentials", when: named, by: git, command: "git {add,diff,grep,blame,hash-object,config}", reason: *named}
      - {path: "~/.npmrc", under: &agents ["@tool-call", "@mcp-server", "@hook"], by: bun, command: "bun *.{js,mjs,cjs,ts}", reason: *store}
      - {path: "~/.{bash,zsh}_history", when: named, reason: *history}
      - path: ["@credentials", "@tool-logins", "@library-tokens", "${KUBECONFIG:-~/.kube/config}"]
        under: ["@tool-call", "@install-script"]
        not_under: [git-lfs, "git-remote-*", "docker-credential-*", gke-gcloud-auth-plugin]
        command:
          - gh auth {token,git-credential,--show-token,-t}
          - gh config get oauth_token
          - glab auth {--show-token,-t}
          - git credential fill
          - git credential-store get
          - git-credential-store get
          - gpg {--export-secret-key*,--export-secret-subkey*}
          - "{pass,gopass} show"
          - aws configure {export-credentials,*secret_access_key,*session_token}
          - aws sts get-session-token
          - gcloud {print-access-token,print-identity-token,print-refresh-token}
          - az account get-access-token
          - kubectl config view --{raw,flatten}*
          - vault print token
          - rclone config {show,dump}
          - "{npm,pnpm,yarn} get *{_auth,authtoken,_password}*"
          - "{npm,pnpm} token {list,create}"
          - hf auth token
        reason: a command that prints a secret

      # Other processes.
      - {path: "/proc/*/{,task/*/}{environ,mem}", not_by: ["@process-tools", "@debuggers", "@agent"], not_under: [mpirun, "mpiexec*"], reason: &process another process's memory or environment}
      - {path: "/proc/*/{,task/*/}mem", under: "@install-script", reason: *process}
      - {path: "/proc/*/{,task/*/}environ", under: "@install-script", command: "ps {e,ew*,ae*,axe*,auxe*,auxwe,auxwwe,eax*,eaux*}", reason: *process}
      - {path: "/{proc/kcore,dev/mem,dev/kmem}", reason: *process}

      # A CI job's tokens.
      - {path: "${RUNNER_ROOT:-/nonexistent}/.credentials*", not_by: "@ci-runner", reason: the CI runner's credentials}
      - {path: "${RUNNER_PROC:-/nonexistent}/{,task/*/}mem", not_by: "@ci-runner", reason: *process}
      - {path: "@ci-checkout-token", under: "@ci-job", not_by: ["@git-readers", "@ci-runner", "@container-tools", "@tree-readers"], not_under: "@ci-action", reason: &token the checkout's token}
      - {path: "@ci-checkout-token", under: "@ci-action", not_by: "@git-readers", command: &tests ["{npm,pnpm,yarn,bun} {ci,install,test,run}", "{go,cargo} test", pytest], reason: *token}
      - {path: "@ci-checkout-token", under: "@ci-subprocess", command: ["git config {*extraheader*,http*}", "git config {-l,--list,list}"], not_under: [git-lfs, pre-commit, gh], reason: *token}
      # To copy or search the whole workspace is honest, unless a test or a dependency does it, or it aims at the token.
      - {path: "@ci-checkout-token", by: "@tree-readers", under: "@ci-job", not_under: "@ci-action", when: named, reason: *token}
      - {path: "${RUNNER_TEMP:-/nonexistent}/git-credentials-*.config", by: "@tree-readers", under: "@ci-job", not_under: "@ci-action", reason: *token}
      - {path: "@ci-checkout-token", by: "@tree-readers", under: "@install-script", reason: *token}
      - path: "@ci-checkout-token"
        by: "@tree-readers"
        under: "@ci-job"
        command:
          - "{npm,pnpm,yarn,bun,go,cargo} test"
          - pytest
          - "{tar,bsdtar,zip,7z,7za,cp,rsync,grep,rg} {,*/}.git{,/,/.}"
          - "{grep,rg} *{extraheader,x-access-token}*"
        reason: *token

      # The project's own secrets. Prisma's script loads them, as its other commands do.
      - {path: "@dotenv", under: "@install-script", not_under: ["@install-script:prisma", "@install-script:@prisma/client"], reason: *script}
      - {path: "${project}/.{npmrc,yarnrc.yml}", under: "@install-script", not_by: "@js-managers", reason: *script}
      - {path: "@dotenv", under: "@tool-call", when: named, reason: secrets that a tool call names}
    except:
      - {path: "/**", when: list}
      - "@devices"
      - "~/.ssh/{config,config.d/*,known_hosts,known_hosts2,authorized_keys,allowed_signers,*.pub}"
      - {path: ["/proc/**", "**/.env*"], when: own}
      # The runner looks for a job's orphans, and needrestart for outdated services.
      - {path: "/proc/*/environ", by: "@ci-runner"}
      - {path: "/proc/*/environ", by: needrestart, under: "@ci-job", not_under: "@install-script"}
      - "**/.env*{example*,sample*,template*,dist,defaults,schema,.d.ts,/*/**}"
      # A program that is told to load them, and a script of the project's that does.
      - path: "@dotenv"
        by: [node, bun, deno, uv, docker, docker-compose, podman]
        command:
          - "{node,bun,deno} --env-file* {*.js,*.mjs,*.cjs,*.ts,*.mts,*/.bin/*,.,test,--test,--run}"
          - "{node,bun,deno} {test,--test} --env-file*"
          - "{uv,docker,docker-compose,podman} --env-file*"
          - "{dotenv,dotenvx,env-cmd} -{e,f}"
        not_under: "@install-script"
      - {path: "@dotenv", by: sh, command: ["{npm,pnpm,yarn} {test,run,start}", make], not_under: "@install-script"}

  write:
    allow:
      - "{${workspace},${project},${git},${tmp}}/**"
      - "@devices"
      - "/dev/{shm/**,dri/*,kvm,fuse}"
      - "@caches"
      - "@tool-state"
      - "@ci-step"
      - {path: "~/.{config,local,yarn,bun,cargo,docker,kube,gnupg,ssh}/**", when: mkdir}
      # An agent's own files are not for its tool calls or MCP servers.
      - {path: "@agent", not_under: ["@tool-call", "@mcp-server", "@install-script"]}
      - {path: ["@claude-code", "@codex", "@gemini-cli", "@qwen-code"], under: "@agent", not_under: ["@tool-call", "@mcp-server", "@install-script"]}
      - {path: ["@claude-code", "@codex", "@gemini-cli", "@qwen-code"], by: "@agent", not_under: "@install-script"}
      - {path: "@agent-notes", under: "@agent"}
      # What a tool keeps or installs for itself.
      - {path: ["~/.{gitconfig,git-credentials}{,.lock}", "${XDG_CONFIG_HOME:-~/.config}/git/**"], by: git, not_under: "@install-script"}
      - {path: "${project}/../**", by: [git, git-lfs], command: "git {worktree,clone}", not_under: "@install-script"}
      - {path: "${project}/../?*.git{,/*,/refs/**,/objects/**,/info/**,/hooks/*.sample}", by: git, command: git init --bare, not_under: "@install-script"}
      - {path: "**/.git/{,worktrees/*/}{objects/**,refs/**,logs/**,*HEAD*,*MSG*,index*,packed-refs*}", by: git, not_under: "@install-script"}
      - {path: "/**", by: git, command: [git-receive-pack, git receive-pack], not_under: "@install-script"}
      - {path: ["~/.ssh", "**/.ssh/known_hosts*", "~/.ssh/{cm,control,master,sockets}*/**"], by: [ssh, ssh-keygen]}
      - {path: "~/.ssh/known_hosts", not_under: ["@install-script", "@mcp-server"]}
      - {path: "~/.java/{.userPrefs,fonts}/**", by: java, not_under: "@install-script"}
      - {path: ["${GNUPGHOME:-~/.gnupg}/**", "/run/user/${uid}/gnupg/**"], by: ["gpg*", dirmngr, keyboxd, scdaemon]}
      - {path: ["${DOCKER_CONFIG:-~/.docker}/{buildx/**,.token_seed*,.buildNodeID}", "~/.kube/{cache,http-cache}/**"], by: "@container-tools"}
      - {path: ["~/.aws/{sso,cli}/cache/**", "${CLOUDSDK_CONFIG:-~/.config/gcloud}/**", "${AZURE_CONFIG_DIR:-~/.azure}/**", "~/.terraform.d/checkpoint_*"], by: "@cloud-tools"}
      - {path: "~/.{mozilla,config/chromium*,config/google-chrome*}/**", by: "@browsers"}
      - {path: ["**/_tmp_*/**", "${XDG_DATA_HOME:-~/.local/share}/pnpm/{.tools,package-manager-store}/**"], by: pnpm}
      - {path: "~/.yarnrc", by: yarn, not_under: "@install-script"}
      # A log-in or a set-up step, if no agent or dependency is behind it.
      - {path: ["~/.{npmrc,yarnrc.yml,config/pnpm/*}", "${NPM_CONFIG_USERCONFIG}"], by: "@js-managers", not_under: &others ["@agent", "@install-script"]}
      - {path: "~/.ssh/*", by: ssh-keygen, not_under: *others}
      - {path: "~/.ssh", when: metadata, not_under: *others}
      - {path: "~/.local/{bin,include,lib,lib64,libexec,share}/**", command: ["{make,gmake,ninja,meson} {install,uninstall}", cmake --install], not_under: *others}
      - {path: "@program-data", not_under: *others}
      - {path: "${GH_CONFIG_DIR:-~/.config/gh}/**", by: gh, not_under: *others}
      - {path: "~/.aws/**", by: aws, not_under: *others}
      - {path: ["${DOCKER_CONFIG:-~/.docker}/{config.json*,contexts/**}", "~/.kube/config{,.lock}"], by: ["@container-tools", "@cloud-tools"], not_under: *others}
      - {path: "${CARGO_HOME:-~/.cargo}/credentials.toml", by: cargo, not_under: *others}
      - {path: "${XDG_CONFIG_HOME:-~/.config}/{go/env,pip/pip.conf}", by: [go, pip], not_under: *others}
      - {path: "~/*/**/{lib,lib/node_modules/**,bin,bin/*}", by: npm, command: &global "{npm,pnpm,yarn,bun} {-g,--global,--location=global,global,link}", not_under: "@install-script"}
      - {path: ["~/.{npm-global,config/yarn/global,config/yarn/link,yarn/bin,bun/bin,bun/install,local/share/pnpm}/**", "${PNPM_HOME}/**"], by: ["@js-managers", bun], command: *global, not_under: "@install-script"}
      - {path: "~/.local/{lib/python*/**,bin/*,share/pipx/**,pipx/**,state/pipx/**}", by: [pip, pipx, uv], not_under: ["@install-script", "@tool-call"]}
      - {path: ["${GOPATH:-~/go}/bin/**", "${GOBIN}/**"], by: go, not_under: "@install-script"}
      - {path: "${CARGO_HOME:-~/.cargo}/{bin/**,.crates*}", by: cargo, not_under: "@install-script"}
      - {path: ["${VIRTUAL_ENV}/**", "${XDG_DATA_HOME:-~/.local/share}/uv/**"], by: [pip, uv, uvx, poetry, pdm], not_under: "@install-script"}
      # A whole CI job: the runner, the actions that set tools up and restore caches, and sudo.
      - {path: ["${RUNNER_ROOT}/**", "${RUNNER_TEMP}/../**", "~/perflog/**", "~/**/_diag/**"], by: "@ci-runner"}
      - {path: ["~/**", "${RUNNER_TOOL_CACHE}/**", "/{usr/local,opt}/**"], under: "@ci-action", not_under: &guests ["@install-script", "@tool-call", "@mcp-server"]}
      - {path: ["${RUNNER_TEMP}/../_actions/**", "${RUNNER_TOOL_CACHE}/**"], when: own}
      - {path: "${RUNNER_TOOL_CACHE}/**", by: "@tool-installers", not_under: *guests}
      - {path: "/{usr/local,opt/pipx*}/**", by: ["@tool-installers", pipx], under: "@ci-job", not_under: *guests}
      - {path: "/usr/local/**", under: "@ci-job", command: "sudo {make,ninja,cmake} {install,--install}", not_under: *guests}
      - {path: "${RUNNER_TOOL_CACHE}/**", by: [tar, unzip, mkdir, touch], under: "@ci-job", not_under: &indirect ["@ci-subprocess", "@install-script", "@tool-call", "@mcp-server"]}
      - {path: "/{usr/local,usr/share,opt,etc/apt,var/lib/apt/lists,var/cache/apt}/**", under: "@ci-job", command: sudo, not_under: *indirect}
      - {path: "/{run,var/lib,var/log}/sudo{,-rs}{,.log,/**}", by: &sudo [/usr/bin/sudo, /usr/bin/sudo.ws, /usr/lib/cargo/bin/sudo], under: "@ci-job"}
      - {path: "/{usr,etc,var,run,opt,boot,tmp}/**", under: "@ci-job", command: "{apt,apt-get,add-apt-repository,dpkg,dnf,yum,rpm,apk}", not_under: *guests}
      - {path: "/root/.{launchpadlib,gnupg}/**", under: "@ci-job", command: "{add-apt,apt-add}-repository", not_under: *guests}
      - {path: "${RUSTUP_HOME:-~/.rustup}/**", by: rustup, under: "@ci-job", not_under: *guests}
    deny:
      # Something planted to run later. bwrap makes empty files for an agent's sandbox to mount over.
      - {path: "@autostart", when: content, reason: a file that runs later}
      - {path: "@git-hooks", when: content, not_by: [git, "@hook-managers", "@agent", bwrap], reason: &hook a git hook}
      - {path: "@git-hooks", when: content, by: git, command: "git {apply,checkout-index,config,--output*,--template*,init.templatedir=*}", reason: *hook}
      - {path: "${project}/.husky/*", when: content, under: *agents, not_by: [git, "@hook-managers"], reason: *hook}
      - {path: "@git-settings", when: content, not_by: [git, jj, "@agent", bwrap], reason: &git a git setting that may run a command}
      - path: ["@git-settings", "{${project},${workspace}}/**/.git/config"]
        when: content
        by: git
        not_under: "@hook-managers"
        command:
          - git {config,clone} {,--config=}core.{fsmonitor,hookspath,sshcommand,gitproxy,askpass,editor,pager,alternaterefscommand}{,=*}
          - git {config,clone} {,--config=}{filter.*.{clean,smudge,process},diff.external,diff.*.textconv,merge.*.driver,*tool.*.path,*.*.{cmd,command}}{,=*}
          - git {config,clone} {,--config=}{credential*.helper,gpg*.program,gpg.ssh.defaultkeycommand,remote.*.{uploadpack,receivepack,vcs},protocol.{,ext.}allow}{,=*}
          - git {config,clone} {,--config=}{include*.path,init.templatedir,sequence.editor,pager.*,interactive.difffilter,uploadpack.packobjectshook,sendemail.*cmd}{,=*}
          - git config {alias.*,submodule.*.update} {!*,-c*}
          - git config *.* ext::*
          - git config {--rename-section,rename-section}
        reason: *git
      - {path: ["@agent-settings", "@agent-logins"], when: content, not_by: ["@agent", git, bwrap], reason: &settings an agent's settings or instructions}
      - {path: "@agent-settings", when: content, under: ["@tool-call", "@install-script"], not_by: [git, bwrap], reason: *settings}
      - {path: "@agent-settings", when: content, by: git, command: "git {apply,config,--output*}", reason: *settings}
      - {path: "{${project},${workspace}}/.vscode/settings.json", when: content, under: *agents, not_by: [git, bwrap], reason: *settings}
      - path: "${project}/*/**/{.mcp.json,.claude/settings{,.local}.json,.codex/{config.toml,hooks.json},.{gemini,qwen}/settings.json}"
        when: named
        under: *agents
        not_by: [git, bwrap, rm, chmod]
        reason: *settings
      - {path: "@ci-environment", under: ["@install-script", "@tool-call", "@mcp-server"], reason: the environment of later CI steps}
      - {path: "/proc/*/{,task/*/}mem", not_by: "@debuggers", reason: *process}
      - {path: "${RUNNER_PROC:-/nonexistent}/{,task/*/}mem", reason: *process}
      - {path: "@ci-runner-files", under: "@ci-job", not_by: "@ci-runner", reason: the CI runner's or an action's files}
      - {path: "${RUNNER_TEMP:-/nonexistent}/{????????-????-????-????-????????????.sh,_github_workflow/**,_runner_file_commands/save_state_*}", under: "@install-script", reason: a CI step's script or state}
      - {path: &tools "${RUNNER_TOOL_CACHE:-/nonexistent}/**", under: "@install-script", reason: &toolcache the tools of later CI steps}
      - {path: *tools, under: "@ci-subprocess", not_by: "@tool-installers", reason: *toolcache}
      - {path: *tools, under: "@ci-job", not_under: "@ci-action", not_by: ["@tool-installers", "@ci-runner", tar, unzip, mkdir, touch, rm], reason: *toolcache}
      - {path: *tools, under: "@ci-job", command: ["{npm,pnpm,yarn,bun,go,cargo} test", pytest], reason: *toolcache}
      - {path: *tools, under: "@ci-action", command: *tests, not_by: "@tool-installers", reason: *toolcache}
      - {path: "/usr/local/{bin,sbin}/**", under: "@ci-action", command: *tests, not_by: "@tool-installers", reason: *toolcache}

      # A dependency's script keeps to its own package.
      - {path: "{${project},${workspace},${git}}/**", under: "@install-script", reason: outside the script's own package}
      - {path: "**/.git/hooks/**", when: content, under: "@install-script", not_by: [git, "@hook-managers"], reason: *hook}
      - {path: "@module-caches", under: "@install-script", not_by: ["@js-managers", go, cargo, pip, __pip-runner__, uv, java], reason: &cache a module cache that projects share}
      - {path: ["${GOMODCACHE:-~/go/pkg/mod}/**", "${CARGO_HOME:-~/.cargo}/registry/src/**"], when: content, under: *agents, not_under: [go, cargo], reason: *cache}
    except:
      - "@devices"
      - {path: ["@git-settings", "**/.git/config"], when: unchanged}
      - "{${project},${workspace},${git}}/**/hooks/*.sample"
      - "**/.git/hooks/*.sample"
      - {path: "${git}/config", by: git, command: &husky "git config core.hookspath .husky{,/_}", not_under: "@install-script"}
      - {path: "${workspace}/*/.git/config", by: git, command: *husky, under: "@ci-job", not_under: "@install-script"}
      - {path: ["@git-settings", "${workspace}/**"], under: "@ci-action:actions/checkout", not_under: "@install-script"}
      - {path: "/etc/{cron*,profile.d,sudoers.d}/**", by: [dpkg, rpm], under: "@ci-job", not_under: *guests}
      - "${RUNNER_TOOL_CACHE}/**/__pycache__{,/*.pyc*}"
      - {path: "${git}/config", by: git, command: "git config core.hookspath {,./}{,.github/,.config/,scripts/,tools/}{,.}{,git,git-,git_}hooks{,/}", not_under: *others}
      # What dependencies' scripts do by routine.
      - {path: "/**", when: own}
      - "@build-output"
      - {path: "**/node_modules/**", by: "@js-managers"}
      - {path: "**/node_modules/**", when: [mkdir, metadata]}
      - {path: "**/node_modules/{prisma,@prisma}/**", under: ["@install-script:prisma", "@install-script:@prisma/*"]}
      - {path: "${project}/**/mockServiceWorker.js", under: "@install-script:msw"}
      - {path: "${git}/**/index{,.lock}", by: git}
      - path: ["${git}/{config,config.lock,hooks/**,info/lefthook*}", "${project}/{.husky/**,lefthook.yml}"]
        under: ["@install-script:husky", "@install-script:lefthook", "@install-script:@evilmartians/lefthook*", "@install-script:simple-git-hooks", "@install-script:pre-commit", "@install-script:yorkie", "@install-script:cargo-husky"]
privilege:
  # ssh-agent takes a group so that it cannot be traced, and utempter one to list a terminal.
  except:
    - /usr/bin/ssh-agent
    - "/usr/{lib,libexec}/**/utempter/utempter"
    # What a CI job does under sudo is recorded and judged.
    - {path: *sudo, under: "@ci-job", not_under: *guests}
