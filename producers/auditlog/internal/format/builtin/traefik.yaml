# Traefik's access log, as JSON or in its default text format.
# Actor, action and target are the user, the method and the URL. The proxy's own
# messages are passed over.
format: jsonl
detect:
  - {RequestMethod: .+, RequestPath: .+, DownstreamStatus: .+}
ignore:
  # Messages about the proxy itself.
  - {RequestMethod: "", RequestPath: "", message: .+, level: .+}
  - {RequestMethod: "", RequestPath: "", msg: .+, level: .+}
  - $line: 'time="[^"]+" level=.*|\S+T\S+ \S*(TRC|DBG|INF|WRN|ERR)\S* .*'
pattern:
  - '^\S+ - (?P<actor>.+?) \[(?P<time>[^\]]+)\] "(?P<method>[A-Z-]+) +(?P<target>\S+) +\S+" (?P<outcome>\d+|-) '
fields:
  time: [StartUTC, StartLocal, time]
  actor: ClientUsername
  method: RequestMethod
  target: RequestPath
  outcome: DownstreamStatus
