// A TCP connection between two members of a roster. Nothing on it waits past a deadline.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "api/roster.h"
#include "base/clock.h"
#include "base/file_descriptor.h"

namespace tutti::detail {

class Line {
 public:
  Line() = default;
  // Neither waits. They give a closed line if the host is unknown, or if nobody is calling.
  static Line Dial(const Contact& contact);
  static Line Accept(const core::TcpListener& listener);

  explicit operator bool() const { return static_cast<bool>(socket_); }

  // Whether there are bytes to read, or the line has ended.
  bool HasNews() const;
  // Whether a line that has ended did so because nothing listens on the port that it called.
  bool WasRefused();

  // False if the line ends or the deadline passes.
  bool Send(std::span<const std::byte> bytes, core::Instant deadline);
  bool Receive(std::span<std::byte> bytes, core::Instant deadline);

  // The same, for text of a length that the receiver does not know.
  bool SendText(const std::string& text, core::Instant deadline);
  std::optional<std::string> ReceiveText(core::Instant deadline);

 private:
  explicit Line(core::FileDescriptor socket);

  bool Await(short events, core::Instant deadline) const;
  template <class Byte, class Transfer>
  bool Move(std::span<Byte> bytes, short events, core::Instant deadline, Transfer transfer);

  core::FileDescriptor socket_;
  int error_ = 0;
};

}  // namespace tutti::detail
