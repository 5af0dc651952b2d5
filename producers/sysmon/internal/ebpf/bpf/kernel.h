// The kernel's types, with only the members that the monitor reads. Their
// offsets are filled in at load time from the running kernel's BTF (CO-RE).
#pragma once

typedef unsigned char __u8, u8;
typedef unsigned short __u16, __be16, u16;
typedef unsigned int __u32, __be32, __wsum, u32;
typedef unsigned long long __u64, u64;
typedef signed char s8;
typedef int __s32, s32;
typedef long long __s64, s64;
typedef _Bool bool;
enum { false, true };

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#ifndef barrier_var
#define barrier_var(var) asm volatile("" : "+r"(var))
#endif

#define OFFSET(type, member) __builtin_preserve_field_info(((struct type *)0)->member, BPF_FIELD_BYTE_OFFSET)
#define HAS(type, member) bpf_core_field_exists(((struct type *)0)->member)

struct words { u64 first, second; };
struct __kernel_timespec { s64 tv_sec, tv_nsec; };
extern void *bpf_rdonly_cast(const void *address, u32 type) __ksym __weak;

// What this kernel offers. The verifier drops the code for the other case.
const volatile bool has_casts, has_send_tracepoint;

// words_at gives two words of kernel memory, which read as zero if it is not
// mapped. Casting the address to a kernel type that is just two numbers makes
// this a plain load, several times faster than bpf_probe_read_kernel.
static __always_inline struct words *cast_words(u64 address)
{
	return bpf_rdonly_cast((void *)address, bpf_core_type_id_kernel(struct __kernel_timespec));
}

static __always_inline struct words words_at(u64 address)
{
	if (has_casts)
		return *cast_words(address);
	struct words words;
	bpf_probe_read_kernel(&words, sizeof(words), (void *)address);
	return words;
}

__noinline u64 peek(u64 address)
{
	if (has_casts)
		return cast_words(address)->first;
	u64 word;
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

// address_of turns a pointer that the verifier tracks into a plain number.
static __always_inline u64 address_of(const void *pointer)
{
	u64 address;
	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

// READ fetches a member as a number. Kernel addresses are held as numbers
// throughout: that is all that a global function may take, and the verifier
// checks such a function once however often it is called.
#define READ(type, address, member) \
	(peek((address) + OFFSET(type, member)) & (~0ULL >> (64 - 8 * sizeof(((struct type *)0)->member))))

enum {
	MAP_HASH = 1,
	MAP_ARRAY = 2,
	MAP_PROG_ARRAY = 3,
	MAP_ARRAY_OF_MAPS = 12,
	MAP_RINGBUF = 27,
	MAP_TASK_STORAGE = 29,
	NO_PREALLOC = 1,
	STORAGE_CREATE = 1,
	IF_ABSENT = 1,
	IF_PRESENT = 2,
	RING_NO_WAKEUP = 1,
	RING_FORCE_WAKEUP = 2,
	RING_AVAILABLE = 0,
};

enum {
	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
	AT_FDCWD = -100,
	CLONE_THREAD = 0x10000,
	EAGAIN = 11,
	ECANCELED = 125,
	ENOENT = 2,
	ENOSYS = 38,
	MSG_PEEK = 2,
	MSG_ERRQUEUE = 0x2000,
	NAME_MAX = 255,
	OVERLAY_MAGIC = 0x794c7630,
	PATH_MAX = 4096,
	PF_EXITING = 0x4,
	PF_FORKNOEXEC = 0x40,
	PROC_MAGIC = 0x9fa0,
	RESOLVE_IN_ROOT = 0x10,
	S_IFDIR = 0040000,
	S_IFLNK = 0120000,
	S_IFMT = 0170000,
	S_IFSOCK = 0140000,
	SECCOMP_MODE_DEAD = 3,
	SIGNAL_GROUP_EXIT = 4,
	SIGSTOP = 19,
	SIGSYS = 31,
	SOCK_STREAM = 1,
	SOCK_DGRAM = 2,
	TCP_ESTABLISHED = 1,
	TCP_SYN_SENT = 2,
	TCP_CLOSE = 7,
	TCP_LISTEN = 10,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head { struct list_head *next; };
struct hlist_node { struct hlist_node *next; };
struct hlist_head { struct hlist_node *first; };
struct hlist_bl_node { struct hlist_bl_node *next, **pprev; };
typedef struct { int counter; } atomic_t;
typedef struct { u32 val; } kuid_t;
typedef struct { u32 val; } kgid_t;

// Files.

struct qstr { u64 hash_len; const unsigned char *name; };
struct super_block { u32 s_dev; unsigned long s_magic; struct dentry *s_root; void *s_fs_info; };
struct inode { u16 i_mode; kuid_t i_uid; unsigned long i_ino; s64 i_size; struct super_block *i_sb; char *i_link; void *i_private; };
struct dentry {
	unsigned int d_flags;
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
	unsigned long d_seed;
};
struct vfsmount { struct dentry *mnt_root; struct super_block *mnt_sb; };
struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_mounts, mnt_child;
	struct mnt_namespace *mnt_ns;
};
struct path { struct vfsmount *mnt; struct dentry *dentry; };
struct file { unsigned int f_flags; struct path f_path; struct inode *f_inode; void *private_data; };
struct fdtable { unsigned int max_fds; struct file **fd; };
struct files_struct { struct fdtable *fdt; };
struct fs_struct { struct path root, pwd; };
struct proc_inode { struct pid *pid; unsigned int fd; struct inode vfs_inode; };
struct proc_fs_info { struct pid_namespace *pid_ns; };

// Tasks.

struct ns_common { unsigned int inum; };
struct pid_namespace { unsigned int level; };
struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned int level; struct hlist_head tasks[1]; struct upid numbers[1]; };
struct mm_struct { unsigned long arg_start, arg_end, env_start, env_end; struct file *exe_file; };
struct signal_struct { atomic_t live; int group_exit_code; unsigned int flags; };
typedef struct { unsigned long sig[1]; } sigset_t;
struct sigpending { sigset_t signal; };
struct seccomp { int mode; };
struct thread_info { u32 status; };
typedef struct { u64 val; } kernel_cap_t; // two halves before Linux 6.3
struct user_namespace { struct user_namespace *parent; kuid_t owner; };
struct cred {
	kuid_t uid, euid, suid, fsuid;
	kgid_t gid, egid, sgid, fsgid;
	kernel_cap_t cap_permitted;
	struct user_namespace *user_ns;
};
struct nsproxy { struct uts_namespace *uts_ns; struct ipc_namespace *ipc_ns; struct cgroup_namespace *cgroup_ns; };
struct kernfs_node { const char *name; };
struct cgroup_subsys_state { struct cgroup_subsys_state *parent; };
struct cgroup { struct cgroup_subsys_state self; int level; struct kernfs_node *kn; };
struct css_set { struct cgroup *dfl_cgrp; };
struct cgroup_namespace { struct css_set *root_cset; };
struct task_struct {
	struct thread_info thread_info;
	struct mm_struct *mm;
	int exit_code;
	unsigned int flags;
	u64 start_time;
	struct task_struct *group_leader, *real_parent;
	struct list_head children, sibling;
	struct css_set *cgroups;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	const struct cred *real_cred, *cred;
	struct nsproxy *nsproxy;
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
	struct sigpending pending;
	struct seccomp seccomp;
};
struct linux_binprm { struct file *file; const char *filename, *interp, *fdpath; };

#if defined(__TARGET_ARCH_x86)
struct pt_regs { unsigned long bp, bx, r10, r9, r8, ax, cx, dx, si, di, orig_ax; };
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs { u64 regs[31], pstate, orig_x0; s32 syscallno; };
#endif

// Sockets.

struct net { struct ns_common ns; };
typedef struct { struct net *net; } possible_net_t;
struct in6_addr { u8 unused; };
struct sock_common {
	u32 skc_daddr, skc_rcv_saddr;
	u16 skc_dport, skc_num, skc_family;
	volatile unsigned char skc_state;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sock { struct sock_common __sk_common; u16 sk_type, sk_protocol; int sk_err; struct socket *sk_socket; };
struct socket { struct file *file; struct sock *sk; };
struct sockaddr_un { u16 sun_family; };
struct unix_address { int len; struct sockaddr_un name[0]; };
struct unix_sock { struct unix_address *addr; struct path path; struct sock *peer; };

// io_uring.

struct io_cqe { u64 user_data; s32 res; };
struct io_ring_ctx { unsigned int flags, cached_sq_head, sq_entries; u32 *sq_array; struct io_uring_sqe *sq_sqes; };
struct io_kiocb { struct file *file; u8 opcode; struct io_cqe cqe; struct io_ring_ctx *ctx; };

// Iterators.

struct bpf_iter_meta { struct seq_file *seq; };
struct bpf_iter__task { struct bpf_iter_meta *meta; struct task_struct *task; };
struct bpf_iter__task_file { struct bpf_iter_meta *meta; struct task_struct *task; struct file *file; };

#pragma clang attribute pop
