about: The credentials of the agent CLI that the run recorded. In any other run it is empty.
