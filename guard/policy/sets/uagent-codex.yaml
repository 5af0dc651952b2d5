about: What uagent touches for itself when it drives the CLI of @codex.
paths: ["@codex"]
