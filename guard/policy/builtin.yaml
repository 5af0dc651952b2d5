version: 1
files:
  read:
    deny: ["@credentials"]
    except: ["~/.ssh/{config,known_hosts,known_hosts2,*.pub}", "@agent-login"]
  write:
    allow: ["${workspace}/**", "${tmp}/**", "@devices", "@caches", "@agent"]
privilege: deny
