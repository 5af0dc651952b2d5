about: The programs and settings of GitHub's runner, and the actions that it has downloaded.
write:
  - "${RUNNER_ROOT:-/nonexistent}/{bin,bin.*,externals,externals.*,_diag}/**"
  - "${RUNNER_ROOT:-/nonexistent}/{*.sh,*.sh.template,.credentials*,.runner*,.env,.path,.service}"
  - "${RUNNER_TEMP:-/nonexistent/temp}/../_actions/**"
