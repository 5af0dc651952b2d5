about: Well-known secrets in the home folder. Files that build tools open by routine, such as ~/.npmrc and ~/.netrc, are not included.
paths:
  - "~/.ssh/**"
  - "~/.gnupg/{private-keys-v1.d/**,secring.gpg}"
  - "~/.{git-credentials,pgpass,my.cnf,pypirc,vault-token,s3cfg}"
  - "~/.{password-store,local/share/keyrings}/**"
  - "~/.{bash,zsh}_history"
  # Clouds
  - "~/.aws/{credentials,sso/cache/**,cli/cache/**}"
  - "~/.azure/**"
  - "~/.kube/config"
  - "~/.oci/**"
  - "~/.terraform.d/credentials.tfrc.json"
  - "{~/.config,${XDG_CONFIG_HOME:-~/.config}}/{gcloud/**,gh/hosts.yml,glab-cli/config.yml,git/credentials,rclone/rclone.conf,sops/age/**,op/**}"
  # Agents
  - "{~/.codex,${CODEX_HOME:-~/.codex}}/auth.json"
  - "{~/.claude,${CLAUDE_CONFIG_DIR:-~/.claude}}/.credentials.json"
  - "~/.gemini/oauth_creds.json"
  # Browsers
  - "~/.mozilla/firefox/*/{logins.json,key4.db,cookies.sqlite}"
  - "~/.config/{google-chrome,chromium}/*/{Login Data,Cookies}"
