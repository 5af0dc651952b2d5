about: The set of the agent CLI that the run recorded, such as @codex. In any other run it is empty.
