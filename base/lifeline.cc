#include "base/lifeline.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/tcp.h"

namespace tutti::core {

KeepaliveSchedule::KeepaliveSchedule(double timeout_seconds)
    : interval_seconds(static_cast<int>(std::clamp(timeout_seconds / 10, 1.0, 32767.0))),
      probes(static_cast<int>(std::min(std::ceil(timeout_seconds / interval_seconds), 127.0))) {}

Lifeline::Lifeline() : host_(HostName()) {
  TcpListener listener;
  listener_ = std::move(listener.socket);
  port_ = listener.port;
}

void Lifeline::Watch(const std::string& host, int port, double timeout_seconds) {
  line_ = ConnectTcp(host == host_ ? "127.0.0.1" : host, std::to_string(port), SOCK_NONBLOCK);
  if (!line_ || timeout_seconds <= 0) return;
  const auto set = [this](int level, int option, int value) {
    setsockopt(line_.get(), level, option, &value, sizeof value);
  };
  const KeepaliveSchedule schedule(timeout_seconds);
  set(IPPROTO_TCP, TCP_KEEPIDLE, schedule.interval_seconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, schedule.interval_seconds);
  set(IPPROTO_TCP, TCP_KEEPCNT, schedule.probes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool Lifeline::HasSnapped() {
  if (!line_) return false;
  sockaddr_in peer{};
  socklen_t length = sizeof peer;
  connected_ |= getpeername(line_.get(), reinterpret_cast<sockaddr*>(&peer), &length) == 0;
  int error = 0;
  length = sizeof error;
  getsockopt(line_.get(), SOL_SOCKET, SO_ERROR, &error, &length);
  if (error == 0) return false;
  line_ = {};
  return connected_ || error == ECONNRESET;  // Only what was connected is reset.
}

}  // namespace tutti::core
