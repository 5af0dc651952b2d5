# An audit device of HashiCorp Vault or OpenBao. Each request is logged twice
# under one id, and only the response says that it succeeded.
# Actor, action and target are the display name, the operation and the path. The
# device's self-test is passed over.
format: jsonl
detect:
  - {type: request|response, request.operation: .+, request.path: .+}
remote: true
ignore:
  # Vault tries a device out as it is enabled.
  - {request.path: sys/audit/test, auth.display_name: ""}
fields:
  id: request.id
  time: time
  actor: auth.display_name
  action: request.operation
  target: request.path
  # An error among the data may also be a secret's own field, so that outcome is unknown.
  outcome: ["error: ${error}", "data: ${response.data.error}", type]
defaults:
  actor: "-"
outcomes:
  ok: [response]
  denied: ["error: *permission denied*"]
  failed: ["error: *"]
