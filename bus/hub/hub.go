// Package hub gathers the runs of many machines in one place: a NATS server with
// JetStream, alone or as one of three, and the client that pushes runs to it and
// reads them back. It knows nothing of what the events mean. docs/reference/hub.md says
// what it promises.
package hub
