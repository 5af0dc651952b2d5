# What this project's builds, tests and agents may do. `acrec policy show` prints it in full.
version: 1

# No reading of another program's credentials, no planting of files that run later,
# and no writing outside the project, temporary folders and caches.
extends: builtin

# To go further, take the # from these lines, or let `acrec learn` draft rules from a recorded run.
#files:
#  read:
#    deny: [{path: "${project}/secrets/**", under: ["@tool-call", "@install-script"]}]
#network:
#  deny: [{address: "*", under: "@install-script"}]
