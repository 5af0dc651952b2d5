// Takes the only payloads that are wanted: what a name server answers, the host
// that an HTTP proxy is asked for, and the status with which it replies.
#pragma once

#include "socket.h"

enum { DNS_PORT = 53, HEAD_MAX = 512, STATUS_SIZE = sizeof("HTTP/1.1 200") - 1, MESSAGES_MAX = 1024 };

// The members of a msghdr and an iovec, in words.
enum { MSG_NAME, MSG_NAMELEN, MSG_IOV, MSG_IOVLEN, MSG_LEN = 7, MMSGHDR = 8, IOV_BASE = 0, IOV_LEN, IOVEC };

// The stages of "CONNECT host:443 " and of "GET http://host/".
enum stage { IN_METHOD, IN_SCHEME, IN_HOST, ASKED, NO_REQUEST, NO_PROXY };

// talks holds each TCP connection that a tree began, by its struct sock.
struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, 1 << 15);
	__uint(key_size, sizeof(u64));
	__uint(value_size, sizeof(struct talk));
} talks SEC(".maps");

// scan_step accepts what names.ParseRequest does, and stops after the host.
static long scan_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct talk *t = &s->transfer.talk;
	const u64 connect = 0x636f6e6e656374, http = 0x2f2f3a70747468; // "connect", and "http://" backwards
	u8 c = s->link[i & (HEAD_MAX - 1)], lower = c | 0x20;
	s->transfer.scanned = i + 1;
	if (t->stage == IN_HOST) {
		if (c == '/' || c == '?' || c == '\r' || c == '\n' || (c == ' ' && t->letters))
			t->stage = ASKED;
		t->letters |= c != ' ';
	} else if (t->stage == IN_SCHEME) {
		if (lower == (u8)(http >> 8 * t->letters))
			t->letters++;
		else if (c != ' ' || t->letters)
			t->stage = NO_REQUEST;
		if (t->letters == sizeof("http://") - 1)
			t->stage = IN_HOST;
	} else if (c == ' ') {
		t->tunnel = t->method == connect;
		t->stage = t->tunnel ? IN_HOST : IN_SCHEME;
		t->letters = 0;
	} else if (lower >= 'a' && lower <= 'z' && ++t->letters < sizeof("PROPPATCH")) {
		t->method = t->method << 8 | lower;
	} else if (t->letters || (c != '\r' && c != '\n')) {
		t->stage = NO_REQUEST;
	}
	return t->stage >= ASKED ? STOP : GO_ON;
}

static __always_inline void submit_data(struct scratch *s, enum kind kind, u64 from, u64 len, enum space space)
{
	u64 first = s->header.args[0];
	put_bytes(s, DATA, from, len, space);
	s->header.kind = kind;
	s->header.args[0] = s->transfer.id;
	submit(s);
	s->header.kind = CALL;
	s->header.args[0] = first;
}

// take_sent returns STOP if the rest of this write is of no interest.
__noinline int take_sent(struct scratch *s, u64 from, u64 len)
{
	if (!s)
		return STOP;
	struct scratch *context = s;
	struct talk *t = &s->transfer.talk;
	if (len > HEAD_MAX)
		len = HEAD_MAX;
	if (bpf_probe_read_user(s->link, len, (void *)from)) {
		submit_as(s, BLIND, UNREAD_TRAFFIC, 0);
		return STOP;
	}
	bpf_loop(len, scan_step, &context, 0);
	if (t->stage != NO_REQUEST) {
		submit_data(s, SENT, number(s, s->link), s->transfer.scanned, KERNEL);
		t->told = true;
	} else if (t->told) {
		s->link[0] = 0; // what the reader has is no request after all
		submit_data(s, SENT, number(s, s->link), 1, KERNEL);
	}
	if (t->stage < ASKED)
		return GO_ON;
	if (t->stage == ASKED) {
		t->asked = true;
		t->status = t->tunnel ? STATUS_SIZE : 0;
	}
	// A client that was refused, or that makes plain requests, may ask again.
	t->stage = t->asked ? IN_METHOD : NO_PROXY;
	t->method = t->letters = t->told = 0;
	return STOP;
}

__noinline int take_status(struct scratch *s, u64 from, u64 len)
{
	if (!s)
		return STOP;
	struct talk *t = &s->transfer.talk;
	if (len > t->status)
		len = t->status;
	char hundreds = 0;
	u64 at = t->status - (sizeof("200") - 1);
	if (at < len)
		bpf_probe_read_user(&hundreds, 1, (void *)from + at);
	if (hundreds == '2')
		t->stage = NO_PROXY; // from here on it is a tunnel
	t->status -= len;
	submit_data(s, RECEIVED, from, len, USER);
	return t->status ? GO_ON : STOP;
}

// take handles one buffer of a transfer. A name server's answer is gathered in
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
	if (s->plan.action != RECEIVE)
		return take_sent(s, from, len);
	if (x->talk.id)
		return take_status(s, from, len);
#pragma unroll
	for (int i = 0; i < 4; i++) {
		u64 part = len < PATH_MAX ? len : PATH_MAX;
		if (part && s->size < RECORD_MAX - 2 * PATH_MAX && append(s, from, part, USER))
			from += part, len -= part;
	}
	if (len)
		submit_as(s, BLIND, UNREAD_TRAFFIC, 0);
	return len ? STOP : GO_ON;
}

static long vector_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	u64 vector = s->transfer.vector, n = (u64)i * IOVEC;
	return take(s, word(s, vector, n + IOV_BASE), word(s, vector, n + IOV_LEN)) ? STOP : GO_ON;
}

__noinline int take_all(struct scratch *s, u64 pointer, u64 count)
{
	if (!s)
		return 0;
	struct scratch *context = s;
	if (s->plan.buffer == FLAT)
		return take(s, pointer, count);
	s->transfer.vector = pointer;
	bpf_loop(count < MESSAGES_MAX ? count : MESSAGES_MAX, vector_step, &context, 0);
	return 0;
}

// take_answer reports what was received, if it came from port 53.
__noinline int take_answer(struct scratch *s, u64 sender, u64 pointer, u64 count)
{
	if (!s)
		return 0;
	struct { u16 family, port; } from = {.port = READ(sock_common, s->transfer.sock, skc_dport)};
	if (!from.port)
		bpf_probe_read_user(&from, sizeof(from), (void *)sender);
	if (from.port != __builtin_bswap16(DNS_PORT))
		return 0;
	if (from.family)
		put_bytes(s, ADDRESS, sender, from.family == AF_INET ? 8 : 24, USER);
	u32 field = begin_field(s);
	take_all(s, pointer, count);
	end_field(s, field, DATA, 0);
	s->header.kind = RECEIVED;
	s->header.args[0] = s->transfer.id;
	return submit(s);
}

// take_message handles one message of a call. Of a send that failed, only the
// destination matters.
__noinline int take_message(struct scratch *s, u64 name, u64 name_len, u64 pointer, u64 count)
{
	if (!s)
		return 0;
	struct transfer *x = &s->transfer;
	if (s->plan.action == RECEIVE && !x->talk.id)
		return take_answer(s, name, pointer, count);
	if (s->plan.action == SEND && (name || s->header.marks & UNREAD)) {
		put_socket(s, x->sock);
		put_address(s, name, name_len, s->space);
		submit(s);
	}
	if (x->talk.id && x->left)
		take_all(s, pointer, count);
	return 0;
}

static long message_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct transfer *x = &s->transfer;
	u64 header = x->pointer + (u64)i * MMSGHDR * (is_compat(s) ? 4 : 8);
	if (s->plan.buffer == MESSAGES && x->left)
		x->left = (u32)word(s, header, MSG_LEN);
	u64 left = x->left;
	take_message(s, word(s, header, MSG_NAME), word(s, header, MSG_NAMELEN), word(s, header, MSG_IOV), word(s, header, MSG_IOVLEN));
	x->left = left || s->header.result > 0;
	return GO_ON;
}

// wants says whether a call that moves data has anything to report.
static __always_inline bool wants(struct scratch *s, struct talk *talk)
{
	struct transfer *x = &s->transfer;
	bool stream = READ(sock, x->sock, sk_type) == SOCK_STREAM;
	u16 port = __builtin_bswap16(READ(sock_common, x->sock, skc_dport));
	x->talk.id = 0;
	if (talk && port != DNS_PORT && (s->plan.action == RECEIVE ? talk->status : talk->stage != NO_PROXY))
		x->talk = *talk;
	if (s->plan.action == SEND)
		return true;
	if (!x->left || s->flags & (MSG_PEEK | MSG_ERRQUEUE))
		return false;
	bool resolves = is_inet(READ(sock_common, x->sock, skc_family)) && (port == DNS_PORT || (!port && !stream));
	return x->talk.id || (s->plan.action == RECEIVE && resolves);
}

// report_transfer handles a call that sends or receives on a socket.
__noinline int report_transfer(struct scratch *s, u64 sock)
{
	if (!s)
		return 0;
	struct scratch *context = s;
	struct transfer *x = &s->transfer;
	s64 result = s->header.marks & KILLED ? 0 : s->header.result;
	struct talk *talk = bpf_map_lookup_elem(&talks, &sock);
	x->sock = sock;
	x->left = result > 0 ? result : 0;
	if (!wants(s, talk))
		return 0;
	x->id = socket_id(sock);
	x->pointer = arg(s, 2);
	if (s->plan.buffer < MESSAGE)
		take_message(s, arg(s, s->plan.address), arg(s, 6), x->pointer, arg(s, 3));
	else
		bpf_loop(s->plan.buffer == MESSAGES && result > 0 ? result : 1, message_step, &context, 0);
	if (talk && x->talk.id)
		*talk = x->talk;
	return 0;
}
