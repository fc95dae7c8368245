#include "diagnostics/status/status_socket.h"

#include <sys/random.h>

#include "absl/strings/str_cat.h"
#include "base/abstract_socket.h"

namespace tutti::core {
namespace {

constexpr int kBacklog = 16;
// In a user namespace, every user that is not mapped appears as this one.
constexpr uid_t kOverflowUser = 65534;

}  // namespace

FileDescriptor NewStatusSocket() {
  return FileDescriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool MayInspect(uid_t inspector, uid_t owner) {
  return inspector == 0 || (inspector == owner && inspector != kOverflowUser);
}

StatusServer::StatusServer() : listener_(NewStatusSocket()) {
  uint64_t unguessable = 0;  // So that nobody can take the name first.
  const bool drawn = getentropy(&unguessable, sizeof unguessable) == 0;
  SocketName name('\0' + absl::StrCat(kStatusSocketPrefix, absl::Hex(unguessable)));
  if (!drawn || bind(listener_.get(), name.get(), name.length) != 0 ||
      listen(listener_.get(), kBacklog) != 0) {
    listener_ = {};
  }
}

void StatusServer::Serve(absl::FunctionRef<std::string()> describe) const {
  for (int served = 0; listener_ && served < kBacklog; ++served) {
    const FileDescriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) return;
    ucred peer{};
    socklen_t length = sizeof peer;
    if (getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        !MayInspect(peer.uid, geteuid()))
      continue;
    const std::string text = describe();  // It fits the socket's buffer.
    send(client.get(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

}  // namespace tutti::core
