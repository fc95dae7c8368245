#include "transport/shm/file_passing.h"

#include <sys/random.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/abstract_socket.h"

namespace tutti::core::shm {
namespace {

constexpr size_t kSecretBytes = 16;
constexpr size_t kMaxFiles = 2;
constexpr timeval kTimeLimit = {.tv_sec = 20};

struct FileMessage {
  FileMessage() = default;
  FileMessage(const FileMessage&) = delete;
  FileMessage& operator=(const FileMessage&) = delete;

  std::array<char, kSecretBytes> secret{};
  iovec body{secret.data(), secret.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxFiles * sizeof(int))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

FilePassing::FilePassing() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  std::string secret(kSecretBytes, '\0');
  const std::string name = BindToFreeName(socket_);
  if (name.empty() || getentropy(secret.data(), secret.size()) != 0) return;
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket_.get(), SOL_SOCKET, option, &kTimeLimit, sizeof kTimeLimit);
  }
  address_ = secret + name;
}

bool FilePassing::Send(const std::string& address, std::span<const FileDescriptor> files) const {
  if (address.size() <= kSecretBytes || files.size() > kMaxFiles) return false;
  SocketName destination(std::string_view(address).substr(kSecretBytes));
  FileMessage message;
  address.copy(message.secret.data(), kSecretBytes);
  message.message.msg_name = &destination.address;
  message.message.msg_namelen = destination.length;
  message.message.msg_controllen = CMSG_SPACE(files.size() * sizeof(int));
  cmsghdr* rights = CMSG_FIRSTHDR(&message.message);
  rights->cmsg_len = CMSG_LEN(files.size() * sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  for (size_t i = 0; i < files.size(); ++i) {
    const int number = files[i].get();
    std::memcpy(CMSG_DATA(rights) + i * sizeof number, &number, sizeof number);
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &message.message, MSG_NOSIGNAL)) >= 0;
}

std::vector<FileDescriptor> FilePassing::Receive() const {
  for (;;) {
    FileMessage message;
    if (TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &message.message, MSG_CMSG_CLOEXEC)) < 0)
      return {};
    std::vector<FileDescriptor> files;
    const cmsghdr* rights = CMSG_FIRSTHDR(&message.message);
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
        files.emplace_back(number);
      }
    }
    if (address_.starts_with(std::string_view(message.secret.data(), kSecretBytes))) return files;
  }
}

}  // namespace tutti::core::shm
