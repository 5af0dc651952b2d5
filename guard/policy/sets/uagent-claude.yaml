about: What uagent touches for itself when it drives the CLI of @claude-code.
paths: ["@claude-code"]
