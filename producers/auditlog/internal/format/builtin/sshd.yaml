# OpenSSH's server, from syslog, the journal or `sshd -E FILE`. The target of a
# login is the address that it came from.
# The actor is the user, and the action is `login`. Other programs' lines, and what is
# not a login, are passed over.
format: regex
programs: [sshd, sshd-session, sshd-auth]
remote: true
pattern:
  - match: '^Accepted \S+ for (?P<actor>.+?) from (?P<target>\S+) port \d+'
    action: login
    outcome: ok
  # The client chooses the name, so only the last address can be believed.
  - match: '^Failed \S+ for (?:invalid user )?(?P<actor>.*) from (?P<target>\S+) port \d+'
    action: login
    outcome: denied
  - match: '^Invalid user (?P<actor>.*) from (?P<target>\S+)(?: port \d+)?$'
    action: login
    outcome: denied
  - match: '^User (?P<actor>\S+)(?: from (?P<target>\S+))? not allowed because '
    action: login
    outcome: denied
  # At the default log level, this is all that a wrong key leaves.
  - match: '^(?:Connection (?:closed|reset) by|Disconnected from|Disconnecting) authenticating user (?P<actor>.+) (?P<target>\S+) port \d+'
    action: login
    outcome: denied
ignore:
  - $line: '.* \[preauth\]|(debug\d|error|fatal): .*|pam_\w+\(sshd:\w+\): .*|PAM .*'
  - $line: '(Server listening on|Received (signal|SIGHUP|disconnect)|Connection (from|closed|reset)|Disconnected from|Disconnecting) ?.*'
  - $line: '(Accepted (key|certificate)|Postponed|Partial|Found matching|User child is on|Starting session:|Close session:|Closing connection|Transferred:) .*'
  - $line: '(banner exchange:|Unable to negotiate|Did not receive identification|Bad protocol version|Timeout|Read error from|ssh_dispatch_run_fatal:) ?.*'
  - $line: '(ROOT LOGIN REFUSED|Authentication refused:|reverse mapping checking|Address \S+ maps to|drop connection|srclimit_penalise:|exited MaxStartups) .*'
  - $line: '(syslogin_perform_logout:|lastlog_openseek:|Attempt to write login records|subsystem request for|Deprecated option|rexec line|reprocess config) .*'
