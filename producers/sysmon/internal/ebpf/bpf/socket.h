// Reports sockets and addresses.
#pragma once

#include "operand.h"

enum { ADDRESS_MAX = 128, SUN_PATH_MAX = 108 };

static __always_inline u64 sock_of(u64 file)
{
	if ((mode_of((u64)READ(file, file, f_inode)) & S_IFMT) != S_IFSOCK)
		return 0;
	void *socket = READ(file, file, private_data);
	return (u64)READ(socket, socket, sk);
}

static __always_inline u64 socket_id(u64 sock)
{
	return READ(sock, sock, sk_socket, file, f_inode, i_ino);
}

static __always_inline bool is_inet(u16 family)
{
	return family == AF_INET || family == AF_INET6;
}

static __always_inline void read_socket(struct socket_facts *facts, u64 sock)
{
	struct sock_common *common = (void *)sock;
	*facts = (struct socket_facts){
		.id = socket_id(sock),
		.namespace = BPF_CORE_READ(common, skc_net.net, ns.inum),
		.family = BPF_CORE_READ(common, skc_family),
		.type = READ(sock, sock, sk_type),
		.protocol = READ(sock, sock, sk_protocol),
		.local_port = BPF_CORE_READ(common, skc_num),
		.peer_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport)),
	};
	if (facts->family == AF_INET) {
		bpf_core_read(facts->local, 4, &common->skc_rcv_saddr);
		bpf_core_read(facts->peer, 4, &common->skc_daddr);
	} else if (facts->family == AF_INET6 && HAS(sock_common, skc_v6_daddr)) {
		bpf_core_read(facts->local, 16, &common->skc_v6_rcv_saddr);
		bpf_core_read(facts->peer, 16, &common->skc_v6_daddr);
	}
}

__noinline int put_socket(struct scratch *s, u64 sock)
{
	if (!s || !sock)
		return 0;
	struct socket_facts facts;
	read_socket(&facts, sock);
	return put(s, SOCKET, &facts, sizeof(facts));
}

// put_address adds a sockaddr and, if it names a file, where that is.
__noinline int put_address(struct scratch *s, u64 address, u64 len, enum space space)
{
	if (!s)
		return 0;
	u64 start = s->size + sizeof(struct field);
	len = (u32)len;
	if (len > ADDRESS_MAX)
		len = ADDRESS_MAX;
	barrier_var(start);
	barrier_var(len);
	if (!put_bytes(s, ADDRESS, address, len, space) || start > RECORD_MAX || len < 3 || len > ADDRESS_MAX)
		return 0;
	char *sockaddr = s->record + start;
	if (*(u16 *)sockaddr != AF_UNIX || !sockaddr[2])
		return 0;
	bpf_probe_read_kernel(s->link, ADDRESS_MAX, sockaddr);
	s->link[len] = 0;
	return put_operand(s, AT_FDCWD, number(s, s->link + 2), KERNEL, s->plan.action != BIND);
}

// put_accepted adds an accepted socket. A Unix one bears its listener's name.
__noinline int put_accepted(struct scratch *s, u64 sock)
{
	if (!s)
		return 0;
	put_socket(s, sock);
	if (READ(sock_common, sock, skc_family) != AF_UNIX || !HAS(unix_sock, addr))
		return 0;
	struct spot spot;
	read_spot(&spot, (void *)sock + OFFSET(unix_sock, path));
	if (spot.dentry) {
		end_field(s, begin_field(s), OPERAND, 0);
		return put_place(s, spot.mount, spot.dentry);
	}
	u64 name = (u64)READ(unix_sock, sock, addr);
	return put_bytes(s, ADDRESS, name + OFFSET(unix_address, name), READ(unix_address, name, len), KERNEL);
}
