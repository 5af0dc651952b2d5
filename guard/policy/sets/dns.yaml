about: The name servers of the recording machine, and its name-service daemons.
network:
  - "resolvers:53"
  - "unix:/run/nscd/socket"
  - "unix:/run/systemd/resolve/*"
  - "unix:/run/avahi-daemon/socket"
