//go:build ignore

// The programs of the eBPF monitor. Each first asks whether the task belongs to
// a recorded tree, and reads nothing of one that does not.

#include "attach.h"
#include "calibrate.h"
#include "connection.h"
#include "process.h"
#include "resolve.h"
#include "uring.h"

// The helpers that read memory are offered only to GPL-compatible programs.
char licence[] SEC("license") = "Dual BSD/GPL";

// Types reach the Go side only if something here has them.
const struct wire {
	struct header header;
	struct field field;
	struct filesystem filesystem;
	struct inode_facts inode_facts;
	struct socket_facts socket_facts;
	enum kind kind;
	enum mark mark;
	enum gap_reason gap_reason;
	enum tag tag;
	enum climb_end climb_end;
	enum walk_end walk_end;
	enum slot slot;
	enum sink sink;
	enum membership_bit membership_bit;
	enum limit limit;
	enum action action;
	enum tail_program tail_program;
	enum request_part request_part;
} *wire;
