# sudo's own format, from syslog, the journal or its logfile. The outcome is
# whether sudo allowed the command, not how the command ended.
# Actor, action and target are the user, `exec` and the command. Other programs'
# lines and PAM's are passed over.
format: regex
programs: [sudo, sudoedit]
remote: true
# The logfile wraps long lines, and syslog splits long commands. Through syslog,
# a short name is padded with spaces too, but then " : " follows it.
continuation:
  - ' *\S+ : \(command continued\) '
  - '    (\S+(?:$| [^:]| :\S))'
pattern:
  # A user can give a folder or a variable a name that reads like the end of a record.
  - match: '^(?:\w{3} [ \d]\d [\d:]+(?: \d{4})? : )? *\S+ : .*COMMAND=.*COMMAND='
    gap: the record has COMMAND= twice, and either could be the command
  - match: '^(?:(?P<time>\w{3} [ \d]\d [\d:]+(?: \d{4})?) : )? *(?P<actor>\S+) : +(?:HOST|TTY|CHROOT|PWD)=.*COMMAND=(?P<target>.+?)(?: ; SIGNAL=\w+)?(?: ; EXIT=\d+)?$'
    action: exec
    argv: true
    outcome: ok
  - match: '^(?:(?P<time>\w{3} [ \d]\d [\d:]+(?: \d{4})?) : )? *(?P<actor>\S+) : (?:user NOT |command not allowed|\d+ incorrect password|a password is required|sorry, you are not allowed).*COMMAND=(?P<target>.+)$'
    action: exec
    argv: true
    outcome: denied
ignore:
  - $line: 'pam_\w+\(sudo(-i)?:\w+\): .*'
  - $line: ' *\S+ : unable to resolve host [^;]*'
