package stub

// seccompCall is missing from package syscall on this architecture.
const seccompCall = 317
