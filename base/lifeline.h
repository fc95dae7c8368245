// Tells a process that has died from one that is stopped or busy, across hosts and without its
// help.
//
// The watched process listens on a TCP port and never accepts. The watcher's connection waits in
// that queue, where the kernel answers its keepalive probes, and resets it when the process ends.
// No byte is ever sent or read.
#pragma once

#include <string>

#include "base/file_descriptor.h"

namespace tutti::core {

// Keepalive probes that give up after about `timeout_seconds`, within Linux's limits.
struct KeepaliveSchedule {
  explicit KeepaliveSchedule(double timeout_seconds);

  int interval_seconds;
  int probes;
};

class Lifeline {
 public:
  Lifeline();

  // For the watcher. Port 0 if there is no socket.
  const std::string& host() const { return host_; }
  int port() const { return port_; }

  // Never waits for the peer. One that cannot be reached goes unwatched. With a timeout of 0, a
  // silent host passes for alive.
  void Watch(const std::string& host, int port, double timeout_seconds);
  // True once, after the watched process has ended or cut its line, or its host has fallen silent.
  bool HasSnapped();

  // The watcher takes this process for gone.
  void Cut() { listener_ = {}; }

 private:
  FileDescriptor listener_;
  std::string host_;
  int port_ = 0;
  FileDescriptor line_;
  bool connected_ = false;
};

}  // namespace tutti::core
