// What passes between these programs and the Go code, whose types are generated
// from this file.
#pragma once

#include "kernel.h"

// A record is a header, and then fields.
struct header {
	u64 time;
	s64 result;
	u64 args[6];
	u32 tree, pid; // tree is the low half of its id
	u16 slot; // of the call's plan
	u8 kind, marks;
	u32 size; // of the fields, in the output of an iterator
};

enum kind {
	CALL = 1,
	FORK,          // args: the parent
	EXEC,          // follows its ARGUMENTS and VARIABLES
	ARGUMENTS,     // DATA
	VARIABLES,     // DATA
	NAMED,         // DATA: the argument 0 of a script, which its interpreter is not given
	EXIT,          // result: the wait status
	CONNECT_ENDED, // a connect has ended; args: the socket; result: the error
	CLOSED,        // args: the socket
	DATAGRAM,      // a connected socket was used; SOCKET
	SENT,          // args: the socket; DATA; for a name server, also SOCKET and ADDRESS
	RECEIVED,      // args: the socket; ADDRESS, DATA
	PAUSED,        // the process was sent SIGSTOP
	GAP,           // result: a gap_reason
	FOUND,         // a thread that was running; args: the parent, the thread, the start time, whether it has the parent's program
	OPEN_FILE,     // one whose opening was not seen; args: its flags, whether a socket listens
	JOINED,        // a running process was moved into the unit
};

enum mark {
	KILLED = 1,       // by seccomp
	CUT = 2,          // the arguments were too long
	OUTSIDER = 4,     // the traced process is not in the tree
	UNREAD = 8,       // memory that the call was given could not be read
	OVERFLOW = 16,    // a field did not fit
	PATHS_MOVED = 32, // a rename changed what its own paths mean
	ISOLATED = 64,    // the namespace of the plan's scope is not the recorder's
	WITHHELD = 128,   // the process has had credentials that the tree's owner lacks
};

enum gap_reason {
	UNKNOWN_CALL = 1,
	THREAD_KILLED,
	RING_REQUEST,
	RING_ACCEPTS,
	UNREAD_TRAFFIC,
	SYSCALLS_SILENT, // an exec returned, and on_call did not see it
};

struct field {
	u8 tag;
	u8 end; // of a list of names
	u16 len;
};

enum tag {
	OPERAND = 1, // the text of a path, and the start of the fields about it
	BASE,        // names
	ON_HOST,     // names
	BASE_ON_HOST, // stands for BASE: how many of the last bytes of ON_HOST it is
	NAMELESS,    // the filesystem's magic number; REST is the name
	MOUNT,       // filesystem
	MOUNT_ROOT,  // names
	MOUNT_POINT, // names
	IN_MOUNT,    // names
	FOLDER,
	PAST_CLOSED, // the walk went through a folder that the task may not be allowed to search
	INODE,    // inode_facts, of the link at which a walk ended
	WALK_END, // walk_end
	REST,
	TASK_ROOT, // names
	TABLE,     // the MOUNTs from here on are the task's table
	TABLE_END,
	TEXT,
	STRUCTURE,
	ADDRESS,
	SOCKET, // socket_facts
	CREDS_BEFORE,
	CREDS_AFTER,
	DATA,
};

enum climb_end { ARRIVED, PASSED_BY, BROKEN };

enum walk_end {
	WHOLE,
	LAST_NAME, // which is not to be followed
	MISSING,
	UNCACHED,
	UNREAD_LINK,
};

struct filesystem {
	u32 magic, device;
};

struct inode_facts {
	u64 number;
	u32 size, device;
};

struct socket_facts {
	u64 id;
	u32 namespace;
	u16 family, type, protocol, local_port, peer_port, unused;
	u8 local[16], peer[16];
};

struct creds {
	u32 uids[4], gids[4];
	u64 permitted;
	u32 nested, nested_by; // the user who made the outermost user namespace
};

// A plan says what to take from a call. Arguments count from 1, and 0 is none.
struct plan {
	u32 when[4] __attribute__((aligned(8)));
	u8 action, when_arg, when_count;
	u8 dirs[2], texts[2], follows[2];
	u8 flags, text, structure, structure_size, argv, address, buffer, target, name_offset, scope;
	u8 sink;       // the descriptor that the call may send on, or IN_REQUESTS
	u8 sources[6]; // of a request to io_uring: the request_part of each argument
	u8 arg_count;  // of a socketcall
};

enum sink { IN_REQUESTS = 7 }; // io_submit has one in each of its requests

// Plans stand in five runs.
enum slot {
	NATIVE = 0,
	COMPAT = 512,
	SOCKETCALLS = 1024,
	IOCTLS = 1056, // when[0] is the request
	REQUESTS = 1088,
	SLOTS = 1216,
};

enum action {
	IGNORE,
	PLAIN,
	OPEN,
	FAILED_EXEC,
	RENAME,
	REMOUNT,
	BY_PIDFD,
	CLONE,
	SET_CREDS,
	UNWRAP,
	IOCTL,
	CONNECT,
	BIND,
	ACCEPT,
	SEND,
	WRITE,
	RECEIVE,
	UNKNOWN,
};

// These three are calls.Scope, calls.Follow and calls.Buffer.
enum scope { MACHINE = 1, UTS_NAMESPACE, IPC_NAMESPACE };
enum follow { NEVER = 1, ALWAYS, UNLESS_FLAGGED, IF_FLAGGED, AS_OPEN };
enum buffer { FLAT = 1, VECTOR, MESSAGE, MESSAGES };

enum request_part { NOTHING, FD, ADDR, ADDR2, ADDR3, LEN, OP_FLAGS, ADDR_LEN, CWD };

enum tail_program { RESOLVE, TRANSFER, TAIL_PROGRAMS };

// A location is a dentry, and the struct mount through which it was reached.
struct location {
	u64 mount, dentry;
};

// A recorder_view is the recorder's root and namespaces, and the layout of the dentry cache.
struct recorder_view {
	struct location root;
	u64 mounts, users, pids, uts, ipc, cgroups, buckets;
	u32 pid_level, hash_shift;
};

// A sample is a dentry from which that layout is learned.
struct sample {
	u64 bucket;
	u32 hash, agrees;
};

// A task_name is a thread's number in a pid namespace.
struct task_name {
	u64 namespace, number;
};

enum limit {
	TREES = 4096,
	RINGS = 256,
	NESTING_MAX = 8, // how many trees a process can be in
};

// A tree stands in the map trees at its id modulo TREES. No id is used twice, so
// to clear the entry lets go of all its processes at once.
struct tree {
	u64 id, lost;
	// If it has an owner, these are that user's.
	u64 capabilities;
	u32 uid, gid;
	u32 ring;
	u8 has_owner;
	u8 attached; // acrec did not start it, and never signals its processes
};

// A membership is a tree's id, shifted to make room for these bits. Zero is none.
enum membership_bit {
	FOREIGN = 1,        // its records are marked WITHHELD
	TARGET_OUTSIDE = 2, // the record in hand is marked OUTSIDER
	ID_SHIFT = 2,
};

// A target is what a tree was attached to: a cgroup or, with no depth, the processes in the map roots.
struct target {
	u64 tree, depth;
	u64 missed; // threads that ended before they were adopted
	u8 cgroup[PATH_MAX]; // its names from the last to the first, each followed by a NUL
};

struct process {
	u32 pid;
	u32 payer; // the user whose quota its entries in the shared maps count against
	u64 memberships[NESTING_MAX];
};

// systemd's stub for a unit is LAUNCHING, and LAUNCHED from the exec of the unit's command to the next.
enum launch { LAUNCHING = 1, LAUNCHED };

// A member is a thread that is in a tree, or was, or waits to be from its next exec.
struct member {
	struct process process;
	struct task_name in_recorder, own;
	struct creds creds;
	u64 datagram_socket, datagram_connects;
	u64 waits_for; // the membership whose ring is filling
	u32 scratch;
	u8 killed;
	u8 adopted; // it may have changed its credentials just as it was taken in
	u8 in_exec;  // until on_call sees the exec return
	u8 launch;
};

// A request is an io_uring operation that has not ended.
struct request {
	struct process process;
	struct header header;
	u64 direct; // its result goes to a registered file, not a descriptor
	char copies[2][PATH_MAX];
};
