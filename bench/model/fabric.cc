#include "bench/model/fabric.h"

#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "bench/model/cpu.h"
#include "bench/model/link.h"
#include "bench/model/trace.h"
#include "bench/model/turns.h"

namespace tutti::model {
namespace {

// One direction of a connection.
struct Stream {
  static constexpr uint32_t kMaxFrames = 2048;
  struct Frame {
    Picos arrives;
    int64_t bytes;
  };

  uint64_t ends;     // Both hosts and ports.
  int64_t readable;  // Bytes.
  uint32_t sent;
  uint32_t arrived;
  Frame frames[kMaxFrames];
};

struct Fabric {
  Link<200 * kNs> out_of_host[kMaxHosts], into_host[kMaxHosts];
  Stream streams[1 << 16];
};

struct Socket {
  Stream* out;
  Stream* in;
  int other_host;
};

Fabric* fabric;
Socket sockets[6 * kMaxRanks];

int HostOf(const sockaddr_in& address) { return (ntohl(address.sin_addr.s_addr) - 1) % kMaxHosts; }

Stream* StreamBetween(const sockaddr_in& from, const sockaddr_in& to) {
  const auto end = [](const sockaddr_in& address) -> uint64_t {
    return HostOf(address) << 16 | address.sin_port;
  };
  const uint64_t ends = end(from) << 32 | end(to);
  for (uint64_t slot = ends * 0x9e3779b97f4a7c15 >> 40;; ++slot) {
    Stream& stream = fabric->streams[slot % std::size(fabric->streams)];
    const uint64_t was = __sync_val_compare_and_swap(&stream.ends, 0, ends);
    if (was == 0 || was == ends) return &stream;
  }
}

void Send(const Instruction& i, const Socket& socket) {
  Execute(i);
  now += kPost;
  const auto bytes = static_cast<int64_t>(cpu.r[kRax]);
  if (bytes <= 0) return Idle();
  Stream& stream = *socket.out;
  Picos leaves = now;
  Picos enters = 0;
  for (int64_t at = 0; at < bytes; at += kFrameBytes) {
    const int64_t part = std::min(bytes - at, kFrameBytes);
    const Picos duration = std::max(part * kFabricByte, at == 0 ? kMessage : 0);
    leaves = fabric->out_of_host[me.host()].Cross(leaves, duration);
    enters = fabric->into_host[socket.other_host].Cross(std::max(leaves, enters), duration);
    if (stream.sent - stream.arrived == Stream::kMaxFrames) GiveUp("too many frames are under way");
    stream.frames[stream.sent++ % Stream::kMaxFrames] = {enters + part * kFabricByte + kLatency,
                                                         part};
  }
  ++counts.messages;
  Trace("send", bytes, enters + kLatency);
  NoteActivity();
}

// Makes the call with the program's buffers cut to `room` bytes.
int64_t ReceiveAtMost(const Instruction& i, uint64_t room) {
  const uint64_t number = cpu.r[kRax];
  iovec* parts = number == SYS_readv ? reinterpret_cast<iovec*>(cpu.r[kRsi]) : nullptr;
  uint64_t* count = &cpu.r[kRdx];  // Of parts, or else of bytes.
  if (number == SYS_recvmsg) {
    parts = reinterpret_cast<msghdr*>(cpu.r[kRsi])->msg_iov;
    count = &reinterpret_cast<msghdr*>(cpu.r[kRsi])->msg_iovlen;
  }
  const uint64_t whole_count = *count;
  uint64_t* last = count;
  if (parts != nullptr) {
    uint64_t n = 0;
    while (n + 1 < whole_count && parts[n].iov_len < room) room -= parts[n++].iov_len;
    *count = n + 1;
    last = &parts[n].iov_len;
  }
  const uint64_t whole_last = std::exchange(*last, std::min(*last, room));
  for (int tries = 0; tries == 0 || static_cast<int64_t>(cpu.r[kRax]) == -EAGAIN; ++tries) {
    if (tries == 50'000'000) GiveUp("bytes were sent and never came");
    cpu.r[kRax] = number;
    Execute(i);
  }
  *last = whole_last;
  *count = whole_count;
  return static_cast<int64_t>(cpu.r[kRax]);
}

void Receive(const Instruction& i, Stream& stream) {
  for (; stream.arrived != stream.sent; ++stream.arrived) {
    const Stream::Frame& frame = stream.frames[stream.arrived % Stream::kMaxFrames];
    if (frame.arrives > now) break;
    stream.readable += frame.bytes;
  }
  now += kPoll;
  if (stream.readable <= 0) {
    cpu.r[kRax] = -EAGAIN;
    return;
  }
  const bool peeks = (cpu.r[kRax] == SYS_recvfrom && cpu.r[kR10] & MSG_PEEK) ||
                     (cpu.r[kRax] == SYS_recvmsg && cpu.r[kRdx] & MSG_PEEK);
  const int64_t bytes = ReceiveAtMost(i, stream.readable);
  if (bytes <= 0) return;
  if (!peeks) stream.readable -= bytes;
  Trace("receive", bytes, now);
  NoteActivity();
}

void PollWithoutWaiting(const Instruction& i, uint64_t& timeout) {
  const uint64_t asked = std::exchange(timeout, 0);
  Execute(i);
  timeout = asked;
  now += kPoll;
  Idle();
}

}  // namespace

void OpenFabric() { fabric = static_cast<Fabric*>(Share(sizeof(Fabric))); }

void FindSockets() {
  for (int fd = 0; fd < std::ssize(sockets); ++fd) {
    sockets[fd] = {};
    sockaddr_in here, there;
    socklen_t bytes = sizeof here;
    if (getsockname(fd, reinterpret_cast<sockaddr*>(&here), &bytes) != 0 ||
        here.sin_family != AF_INET ||
        getpeername(fd, reinterpret_cast<sockaddr*>(&there), &bytes) != 0 ||
        HostOf(here) == HostOf(there)) {
      continue;
    }
    sockets[fd] = {StreamBetween(here, there), StreamBetween(there, here), HostOf(there)};
    int unread = 0;
    ioctl(fd, FIONREAD, &unread);
    sockets[fd].in->readable = unread;
    sockets[fd].in->arrived = sockets[fd].in->sent;
  }
}

bool MakeSocketCall(const Instruction& i) {
  const uint64_t fd = cpu.r[kRdi];
  const bool between_hosts = fd < std::size(sockets) && sockets[fd].in != nullptr;
  switch (cpu.r[kRax]) {
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
      if (between_hosts) Send(i, sockets[fd]);
      return between_hosts;
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
      if (between_hosts) Receive(i, *sockets[fd].in);
      return between_hosts;
    case SYS_epoll_ctl:
      Execute(i);
      return true;
    case SYS_poll:
      PollWithoutWaiting(i, cpu.r[kRdx]);
      return true;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      PollWithoutWaiting(i, cpu.r[kR10]);
      return true;
    default:
      return false;
  }
}

}  // namespace tutti::model
