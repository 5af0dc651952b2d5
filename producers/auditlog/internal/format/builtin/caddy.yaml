# Caddy's JSON log, with or without the server's own messages among the requests.
# Actor, action and target are the user, the method and the URL. The server's own
# messages, those of its admin API too, are passed over.
format: jsonl
detect:
  - {logger: 'http\.log\.access.*|admin\.api', ts: .+}
ignore:
  # Messages about the server itself.
  - {request.method: "", request.uri: "", msg: .+, level: .+}
  # Remarks on a request that also has an entry of its own.
  - {logger: 'http\.(log\.error|handlers|reverse_proxy).*'}
pattern:
  - match: '^\d[\d/:. ]+\t\S*(?:DEBUG|INFO|WARN|ERROR)\S*\t'
    gap: the line is in Caddy's console format; put "format json" in the log block of the Caddyfile
fields:
  time: ts
  actor: user_id
  method: request.method
  target: request.uri
  outcome: status
