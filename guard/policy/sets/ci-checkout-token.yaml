about: Where actions/checkout leaves the job's token.
read:
  - "{${workspace},${workspace}/*}/.git/{,modules/**/}config"
  - "${RUNNER_TEMP:-/nonexistent}/git-credentials-*.config"
