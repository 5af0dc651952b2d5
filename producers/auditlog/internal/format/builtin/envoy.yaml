# Envoy's access log in its default text format, or as JSON with Istio's names.
# Neither says who made a request. If you log that, name it under fields.actor.
# Action and target are the method and the URL. TCP connections and the proxy's own
# messages are passed over.
format: jsonl
detect:
  - {start_time: .+, response_code: .+}
  - $line: '\[\d{4}-\d\d-\d\dT[\d:.]+Z\] "\S+ \S+ \S+" \d+ .*'
ignore:
  # TCP connections, which hold no request.
  - {method: "-?", path: "-?", protocol: "-?", response_code: "0"}
  - $line: '\[\S+\] "- - \S+" \d+ .*'
  # Messages of Envoy and of Istio's agent.
  - $line: '\[[\d-]+ [\d:.]+\]\[\d+\]\[\w+\].*|\S+Z\t(debug|info|warn|warning|error)\t.*'
pattern:
  - '^\[(?P<time>[^\]]+)\] "(?P<method>[A-Z][A-Z-]*) +(?P<target>\S+) +\S+" (?P<outcome>\d+) '
fields:
  time: [start_time, timestamp, time]
  method: method
  target: [path, x-envoy-origin-path]
  outcome: response_code
