// Package ebpf watches a process tree from tracepoints. The programs in bpf/
// report each call as it returns, with its paths already resolved, so that
// nothing here depends on a process that may be gone. What a call means is left
// to package decode.
package ebpf

//go:generate go run github.com/cilium/ebpf/cmd/bpf2go -tags linux -target amd64,arm64 -type header -type field -type filesystem -type inode_facts -type socket_facts -type creds -type kind -type mark -type gap_reason -type tag -type climb_end -type walk_end -type slot -type sink -type membership_bit -type limit -type action -type tail_program -type request_part bpf bpf/monitor.c -- -Wall -Werror -mcpu=v3
