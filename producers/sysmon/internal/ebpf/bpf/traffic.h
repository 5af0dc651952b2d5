// Takes the only payloads that are wanted: DNS questions and answers, the host
// that a proxy is asked for, and the start of its reply.
#pragma once

#include "socket.h"

enum { ANSWER_MAX = 16 << 10, HEAD_MAX = 512, STATUS_SIZE = sizeof("HTTP/1.1 200") - 1, MESSAGES_MAX = 1024 };

// These are names.SOCKSSize and names.SOCKSReplies.
enum { SOCKS_MAX = 2048, SOCKS_REPLIES = 6 };

// The members of a msghdr and an iovec, in words.
enum { MSG_NAME, MSG_NAMELEN, MSG_IOV, MSG_IOVLEN, MSG_LEN = 7, MMSGHDR = 8, IOV_BASE = 0, IOV_LEN, IOVEC };

// The parts of "CONNECT host:443 " and of "GET http://host/", and what they can lead to.
enum progress { IN_METHOD, IN_SCHEME, IN_HOST, ASKED, NO_REQUEST, NO_PROXY, IN_SOCKS };

// connections holds each TCP connection that a tree began, by its struct sock.
struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, CONNECTIONS_MAX);
	__uint(key_size, sizeof(u64));
	__uint(value_size, sizeof(struct connection));
} connections SEC(".maps");

// scan_step accepts what names.ParseRequest does, and stops after the host.
__noinline int scan(struct scratch *s)
{
	if (!s)
		return STOP;
	struct connection *t = &s->transfer.connection;
	const u64 connect = 0x636f6e6e656374, http = 0x2f2f3a70747468; // "connect", and "http://" backwards
	u8 c = s->link[s->transfer.scanned++ & (HEAD_MAX - 1)], lower = c | 0x20;
	if (t->progress == IN_HOST) {
		bool ends_line = c == '\r' || c == '\n', starts_path = c == '/' || c == '?';
		if (ends_line || starts_path || (c == ' ' && t->letters))
			t->progress = ASKED;
		t->letters |= c != ' ';
	} else if (t->progress == IN_SCHEME) {
		if (lower == (u8)(http >> 8 * t->letters))
			t->letters++;
		else if (c != ' ' || t->letters)
			t->progress = NO_REQUEST;
		if (t->letters == sizeof("http://") - 1)
			t->progress = IN_HOST;
	} else if (c == ' ') {
		t->tunnel = t->method == connect;
		t->progress = t->tunnel ? IN_HOST : IN_SCHEME;
		t->letters = 0;
	} else if (lower >= 'a' && lower <= 'z' && ++t->letters < sizeof("PROPPATCH")) {
		t->method = t->method << 8 | lower;
	} else if (t->letters || (c != '\r' && c != '\n')) {
		t->progress = NO_REQUEST;
	}
	return t->progress >= ASKED ? STOP : GO_ON;
}

STEP(scan)

// submit_data sends a record about the socket in the middle of a call's.
__noinline int submit_data(struct scratch *s, enum kind kind, u64 from, u64 len, enum space space)
{
	if (!s)
		return 0;
	if (from)
		put_bytes(s, DATA, from, len, space);
	s->header.kind = kind;
	s->header.args[0] = s->transfer.id;
	submit(s);
	s->header.kind = CALL;
	return 0;
}

// take_socks passes on a SOCKS handshake unparsed. It ends with the first
// SOCKS_REPLIES bytes that the proxy sends.
static __always_inline int take_socks(struct scratch *s, u64 from, u64 len)
{
	struct connection *t = &s->transfer.connection;
	if (len > t->socks_left)
		len = t->socks_left;
	t->socks_left -= len;
	if (len)
		submit_data(s, SENT, from, len, USER);
	return t->socks_left ? GO_ON : STOP;
}

// take_sent returns STOP if the rest of this write is of no interest.
static __always_inline int take_sent(struct scratch *s, u64 from, u64 len)
{
	struct connection *t = &s->transfer.connection;
	u64 whole = len;
	barrier_var(len);
	if (len > HEAD_MAX)
		len = HEAD_MAX;
	barrier_var(len);
	if (bpf_probe_read_user(s->link, len, (void *)from)) {
		report_gap(s, UNREAD_TRAFFIC);
		return STOP;
	}
	bool first_bytes = t->progress == IN_METHOD && !t->reported && !t->asked;
	if (first_bytes && (s->link[0] == 4 || s->link[0] == 5)) {
		t->progress = IN_SOCKS;
		t->socks_left = SOCKS_MAX;
		t->status = STATUS_SIZE;
	}
	if (t->progress == IN_SOCKS)
		return take_socks(s, from, whole);
	s->transfer.scanned = 0;
	LOOP(scan, s, len);
	if (t->progress != NO_REQUEST) {
		submit_data(s, SENT, number(s, s->link), s->transfer.scanned, KERNEL);
		t->reported = true;
	} else if (t->reported) {
		s->link[0] = 0; // what the reader has is no request after all
		submit_data(s, SENT, number(s, s->link), 1, KERNEL);
	}
	if (t->progress < ASKED)
		return GO_ON;
	if (t->progress == ASKED) {
		t->asked = true;
		t->status = t->tunnel ? STATUS_SIZE : 0;
	}
	// A client that was refused, or that makes plain requests, may ask again.
	t->progress = t->asked ? IN_METHOD : NO_PROXY;
	t->method = t->letters = t->reported = 0;
	return STOP;
}

static __always_inline int take_status(struct scratch *s, u64 from, u64 len)
{
	struct connection *t = &s->transfer.connection;
	if (len > t->status)
		len = t->status;
	char hundreds = 0;
	u64 at = t->status - (sizeof("200") - 1);
	if (at < len)
		bpf_probe_read_user(&hundreds, 1, (void *)from + at);
	t->status -= len;
	bool tunnel = t->progress == IN_SOCKS ? t->status <= STATUS_SIZE - SOCKS_REPLIES : hundreds == '2';
	if (tunnel)
		t->progress = NO_PROXY;
	submit_data(s, RECEIVED, from, len, USER);
	return t->status ? GO_ON : STOP;
}

// take handles one buffer of a transfer. A DNS message is gathered in
// the open field.
__noinline int take(struct scratch *s, u64 from, u64 len)
{
	if (!s)
		return STOP;
	struct transfer *x = &s->transfer;
	if (len > x->left)
		len = x->left;
	x->left -= len;
	if (!len)
		return x->left ? GO_ON : STOP;
	if (x->connection.id)
		return s->plan.action == RECEIVE ? take_status(s, from, len) : take_sent(s, from, len);
	u64 size = s->size;
	barrier_var(len);
	if (size > RECORD_MAX - ANSWER_MAX || len > ANSWER_MAX || bpf_probe_read_user(s->record + size, len, (void *)from))
		return report_gap(s, UNREAD_TRAFFIC), STOP;
	s->size = size + len;
	return GO_ON;
}

static long vector_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	u64 vector = s->transfer.vector, n = (u64)i * IOVEC;
	return take(s, word(s, vector, n + IOV_BASE), word(s, vector, n + IOV_LEN)) ? STOP : GO_ON;
}

static __always_inline int take_all(struct scratch *s, u64 pointer, u64 count)
{
	if (s->plan.buffer == FLAT)
		return take(s, pointer, count);
	s->transfer.vector = pointer;
	LOOP(vector, s, count < MESSAGES_MAX ? count : MESSAGES_MAX);
	return 0;
}

// take_dns reports a message if it came from port 53, or went there. name is the
// sockaddr that goes with it, if any.
static __always_inline int take_dns(struct scratch *s, u64 name, u64 pointer, u64 count)
{
	if (!is_inet(s->transfer.sock))
		return 0;
	u64 sock = s->transfer.sock;
	bool sending = s->plan.action != RECEIVE;
	struct { u16 family, port; } other = {.port = READ(sock_common, sock, skc_dport)};
	// A datagram goes where its own address says, even from a connected socket.
	bool sends_datagram = sending && READ(sock, sock, sk_type) == SOCK_DGRAM;
	bool named = name && (!other.port || sends_datagram);
	if (named)
		bpf_probe_read_user(&other, sizeof(other), (void *)name);
	if (other.port != __builtin_bswap16(DNS_PORT))
		return 0;
	if (named)
		put_bytes(s, ADDRESS, name, other.family == AF_INET6 ? 24 : 8, USER);
	if (sending)
		put_socket(s, sock);
	u64 field = begin_field(s);
	take_all(s, pointer, count);
	end_field(s, field, DATA, 0);
	return submit_data(s, sending ? SENT : RECEIVED, 0, 0, USER);
}

// take_message handles one message of a call. Of a send that failed, only the
// destination matters.
__noinline int take_message(struct scratch *s, u64 name, u64 name_len, u64 pointer, u64 count)
{
	if (!s)
		return 0;
	struct transfer *x = &s->transfer;
	if (s->plan.action == SEND && (name || s->header.marks & UNREAD)) {
		put_socket(s, x->sock);
		put_address(s, name, name_len, USER);
		// The resolve program does not come back, so of many Unix messages none has its path followed.
		if (s->operand_count && x->count == 1)
			return 0;
		s->operand_count = 0;
		submit(s);
	}
	if (!x->left)
		return 0;
	return x->connection.id ? take_all(s, pointer, count) : take_dns(s, name, pointer, count);
}

static long message_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct transfer *x = &s->transfer;
	u64 header = x->pointer;
	x->pointer += MMSGHDR * (is_compat(s) ? 4 : 8);
	if (s->plan.buffer == MESSAGES && x->left)
		x->left = (u32)word(s, header, MSG_LEN);
	u64 left = x->left;
	take_message(s, word(s, header, MSG_NAME), word(s, header, MSG_NAMELEN), word(s, header, MSG_IOV), word(s, header, MSG_IOVLEN));
	x->left = left || s->header.result > 0;
	return GO_ON;
}

// has_payload says whether a call that moves data has anything to report.
__noinline int has_payload(struct scratch *s, struct connection *connection)
{
	if (!s)
		return false;
	struct transfer *x = &s->transfer;
	bool stream = READ(sock, x->sock, sk_type) == SOCK_STREAM;
	u16 port = peer_port(x->sock);
	x->connection.id = 0;
	if (connection && port != DNS_PORT && (s->plan.action == RECEIVE ? connection->status : connection->progress != NO_PROXY))
		x->connection = *connection;
	if (s->plan.action == SEND)
		return true;
	if (!x->left || s->flags & (MSG_PEEK | MSG_ERRQUEUE))
		return false;
	bool unconnected = !port && !stream;
	bool resolves = is_inet(x->sock) && (port == DNS_PORT || unconnected);
	return x->connection.id || resolves;
}

// The tail-called program for a call that sends or receives on transfer.sock.
SEC("raw_tp")
int transfer(void *context)
{
	struct scratch *s = callers_scratch();
	if (!s)
		return 0;
	struct transfer *x = &s->transfer;
	s64 result = s->header.marks & KILLED ? 0 : s->header.result;
	x->left = result > 0 ? result : 0;
	if (!has_payload(s, bpf_map_lookup_elem(&connections, &x->sock)))
		return 0;
	x->id = socket_id(x->sock);
	x->pointer = s->header.args[1];
	x->count = s->plan.buffer == MESSAGES && x->left ? x->left : 1;
	if (s->plan.buffer < MESSAGE)
		take_message(s, arg(s, s->plan.address), s->header.args[5], x->pointer, s->header.args[2]);
	else
		LOOP(message, s, x->count);
	struct connection *connection = x->connection.id ? bpf_map_lookup_elem(&connections, &x->sock) : 0;
	if (connection)
		*connection = x->connection;
	return s->operand_count ? tail_call(context, s, RESOLVE) : 0;
}
