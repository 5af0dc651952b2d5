// Follows what becomes of a connect.
#pragma once

#include "syscall.h"

// on_state learns how a connect ends. It runs in whatever task the reply interrupts.
SEC("raw_tp/inet_sock_set_state")
int on_state(u64 *context)
{
	u64 key = context[0];
	int was = context[1], is = context[2];
	if (is == TCP_SYN_SENT) {
		struct member *member = watched_member();
		if (!member)
			return 0;
		struct connection connection = {.id = socket_id(key), .process = member->process};
		if (!add_entry(&connections, &key, &connection, &usage_of(&member->process)->connections, CONNECTIONS_MAX))
			emit_header(&member->process, GAP, UNREAD_TRAFFIC, 0);
		return 0;
	}
	struct connection *connection = was == TCP_SYN_SENT || is == TCP_CLOSE ? bpf_map_lookup_elem(&connections, &key) : 0;
	if (!connection)
		return 0;
	int error = READ(sock, key, sk_err);
	if (was == TCP_SYN_SENT && (is != TCP_CLOSE || error))
		emit_header(&connection->process, CONNECT_ENDED, is == TCP_CLOSE ? error : 0, connection->id);
	if (is == TCP_CLOSE) {
		emit_header(&connection->process, CLOSED, 0, connection->id);
		delete_entry(&connections, &key, &usage_of(&connection->process)->connections);
	}
	return 0;
}

// check_sender reports a DNS question, or a request to a proxy, that may leave
// by a call whose data is not read, such as sendfile or splice.
static __always_inline void check_sender(struct member *member, u64 sock)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &sock);
	bool undecided = connection && connection->progress != NO_PROXY && !connection->asked;
	if (!undecided && !has_resolver_peer(sock))
		return;
	u64 slot = current_slot();
	barrier_var(slot);
	u8 action = slot < SLOTS ? plans[slot].action : IGNORE;
	if (action == SEND || action == WRITE || action == UNWRAP)
		return;
	if (connection)
		connection->progress = NO_PROXY;
	emit_header(&member->process, GAP, UNREAD_TRAFFIC, 0);
}

__noinline int emit_datagram_to(u64 membership, u32 pid, u64 sock)
{
	if (!membership)
		return 0;
	struct {
		struct header header;
		u32 unused;
		struct field field;
		struct socket_facts facts;
	} record = {
		.header = {.time = bpf_ktime_get_ns(), .pid = pid, .kind = DATAGRAM},
		.field = {.tag = SOCKET, .len = sizeof(record.facts)},
	};
	read_socket(&record.facts, sock);
	return emit(membership, &record.header, sizeof(record));
}

// note_datagram reports the use of a connected datagram socket.
__noinline int note_datagram(struct member *member, u64 sock)
{
	if (!member || READ(sock, sock, sk_type) != SOCK_DGRAM)
		return 0;
	if (!is_inet(sock) || READ(sock_common, sock, skc_state) != TCP_ESTABLISHED)
		return 0;
	u64 id = socket_id(sock);
	if (member->datagram_socket == id && member->datagram_connects == datagram_connects)
		return 0;
	member->datagram_socket = id;
	member->datagram_connects = datagram_connects;
	EACH_LEVEL(i)
		emit_datagram_to(member->process.memberships[i], member->process.pid, sock);
	return 0;
}

// on_send sees a connected socket's datagrams, whichever call sends them.
SEC("raw_tp/sock_send_length")
int on_send(u64 *context)
{
	struct member *member = watched_member();
	if (!member)
		return 0;
	check_sender(member, context[0]);
	return note_datagram(member, context[0]);
}

__noinline int sent_on(u64 fd)
{
	struct member *member = current_member();
	u64 sock = sock_of(file_at(bpf_get_current_task(), fd));
	if (!member || !sock)
		return 0;
	check_sender(member, sock);
	return note_datagram(member, sock);
}

// A request_list is the array of struct iocb pointers that io_submit was given.
struct request_list {
	u64 address, pointer_size;
};

static long request_step(u32 i, struct request_list *list)
{
	enum { OPCODE_OFFSET = 16, IOCB_CMD_PWRITE = 1, IOCB_CMD_PWRITEV = 8 };
	struct { u16 opcode, priority; u32 fd; } request;
	u64 pointer = 0;
	bpf_probe_read_user(&pointer, list->pointer_size == 4 ? 4 : 8, (void *)list->address + i * list->pointer_size);
	bpf_probe_read_user(&request, sizeof(request), (void *)pointer + OPCODE_OFFSET);
	if (request.opcode == IOCB_CMD_PWRITE || request.opcode == IOCB_CMD_PWRITEV)
		sent_on(request.fd);
	return GO_ON;
}

// on_sending_call stands in for on_send where the kernel lacks that tracepoint. It runs before on_call.
SEC("raw_tp/sys_exit")
int on_sending_call(u64 *context)
{
	struct member *member = watched_member();
	if (!member)
		return 0;
	u64 slot = current_slot(), args[6];
	s64 result = context[1];
	barrier_var(slot);
	if (slot >= SLOTS)
		return 0;
	bool compat = slot >= COMPAT;
	read_args(args, (void *)bpf_task_pt_regs(bpf_get_current_task_btf()), compat);
	if (plans[slot].action == UNWRAP) {
		u32 fd;
		bool read = !bpf_probe_read_user(&fd, sizeof(fd), (void *)args[1]);
		return read && plans[SOCKETCALLS + args[0] % (IOCTLS - SOCKETCALLS)].sink ? sent_on(fd) : 0;
	}
	u8 sink = plans[slot].sink;
	if (sink == IN_REQUESTS)
		bpf_loop(result > 0 ? result : 0, request_step, &(struct request_list){args[2], compat ? 4 : 8}, 0);
	else if (sink)
		sent_on(sink == 1 ? args[0] : args[2]);
	return 0;
}
