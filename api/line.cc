#include "api/line.h"

#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cstdint>

namespace tutti::detail {

Line::Line(core::FileDescriptor socket) : socket_(std::move(socket)) {
  const int on = 1;
  if (socket_) setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Line Line::Dial(const Contact& contact) {
  const bool is_here = contact.host == core::HostName();
  return Line(core::ConnectTcp(is_here ? "127.0.0.1" : contact.host, contact.port, SOCK_NONBLOCK));
}

Line Line::Accept(const core::TcpListener& listener) {
  return Line(core::FileDescriptor(
      accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
}

bool Line::HasNews() const { return Await(POLLIN, core::Clock::now()); }

bool Line::WasRefused() {
  socklen_t length = sizeof error_;
  if (error_ == 0) getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error_, &length);
  return error_ == ECONNREFUSED;
}

bool Line::Await(short events, core::Instant deadline) const {
  constexpr int64_t kLongestPoll = 1000;
  pollfd watched = {.fd = socket_.get(), .events = events};
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - core::Clock::now());
    const int64_t limit = std::clamp<int64_t>(left.count(), 0, kLongestPoll);
    if (poll(&watched, 1, static_cast<int>(limit)) > 0) return true;
  } while (core::Clock::now() < deadline);
  return false;
}

template <class Byte, class Transfer>
bool Line::Move(std::span<Byte> bytes, short events, core::Instant deadline, Transfer transfer) {
  while (!bytes.empty()) {
    if (!socket_ || !Await(events, deadline)) return false;
    const ssize_t moved = transfer(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (moved < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (moved < 0) error_ = errno;
    if (moved <= 0) return false;
    bytes = bytes.subspan(moved);
  }
  return true;
}

bool Line::Send(std::span<const std::byte> bytes, core::Instant deadline) {
  return Move(bytes, POLLOUT, deadline, send);
}

bool Line::Receive(std::span<std::byte> bytes, core::Instant deadline) {
  return Move(bytes, POLLIN, deadline, recv);
}

bool Line::SendText(const std::string& text, core::Instant deadline) {
  const uint64_t length = text.size();
  return Send(std::as_bytes(std::span(&length, 1)), deadline) &&
         Send(std::as_bytes(std::span(text)), deadline);
}

std::optional<std::string> Line::ReceiveText(core::Instant deadline) {
  constexpr uint64_t kMaxLength = 64 << 20;  // Another program may have come to own the port.
  uint64_t length = 0;
  if (!Receive(std::as_writable_bytes(std::span(&length, 1)), deadline) || length > kMaxLength) {
    return std::nullopt;
  }
  std::string text(length, '\0');
  if (!Receive(std::as_writable_bytes(std::span(text)), deadline)) return std::nullopt;
  return text;
}

}  // namespace tutti::detail
