#include "transport/host_link.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/abstract_socket.h"
#include "base/error.h"
#include "base/file_limit.h"

namespace tutti::core {
namespace {

constexpr size_t kSecretBytes = 16;
constexpr size_t kMaxFiles = 2;
constexpr int kSecondsToJoin = 20;

struct Datagram {
  explicit Datagram(std::string_view peer) : name(peer) {}
  Datagram(const Datagram&) = delete;
  Datagram& operator=(const Datagram&) = delete;

  SocketName name;
  std::array<char, kSecretBytes + 1> body{};  // The secret, and the vote.
  iovec part{body.data(), body.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxFiles * sizeof(int))> control{};
  msghdr header{.msg_name = &name.address,
                .msg_namelen = sizeof name.address,
                .msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

std::vector<FileDescriptor> FilesIn(const msghdr& header) {
  std::vector<FileDescriptor> files;
  const cmsghdr* rights = CMSG_FIRSTHDR(&header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return files;
  for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
    files.emplace_back(number);
  }
  return files;
}

}  // namespace

SharedText SharedText::Own(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {owner, *owner};
}

FileDescriptor CreateSharedFile(const char* name, size_t bytes) {
  if (bytes > MaxFileBytes()) return {};
  FileDescriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    return {};
  }
  return file;
}

HostLink::HostLink() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  std::string secret(kSecretBytes, '\0');
  const std::string name = BindToFreeName(socket_);
  if (!name.empty() && getentropy(secret.data(), secret.size()) == 0) address_ = secret + name;
}

void HostLink::Join(const std::string& leader_address, int local_rank, int local_ranks) {
  if (local_ranks == 1 || leader_address.size() <= kSecretBytes) return;
  secret_ = leader_address.substr(0, kSecretBytes);
  leader_ = leader_address.substr(kSecretBytes);
  leads_ = local_rank == 0;
  members_ = local_ranks - 1;
  connected_ = true;
  // The leader gives up first, and tells those who came.
  SetTimeLimit(leads_ ? kSecondsToJoin : 3 * kSecondsToJoin);
  connected_ = Vote(true);
  SetTimeLimit(0);
}

bool HostLink::Vote(bool yes) { return Meet({.yes = yes}).yes; }

std::vector<FileDescriptor> HostLink::ShareFiles(std::vector<FileDescriptor> files) {
  return Meet({.files = std::move(files)}).files;
}

absl::StatusOr<SharedText> HostLink::ShareText(const std::string& text) {
  std::vector<FileDescriptor> files;
  FileDescriptor file = leads_ ? CreateSharedFile("tutti-table", text.size()) : FileDescriptor();
  if (file && pwrite(file.get(), text.data(), text.size(), 0) == std::ssize(text)) {
    files.push_back(std::move(file));
  }
  files = ShareFiles(std::move(files));
  const size_t bytes = files.empty() ? 0 : lseek(files[0].get(), 0, SEEK_END);
  void* start =
      bytes == 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ, MAP_SHARED, files[0].get(), 0);
  if (start == MAP_FAILED) return Error(Fault::kSystem, "cannot share a table within the host");
  return SharedText{
      std::shared_ptr<void>(start, [bytes](void* mapping) { munmap(mapping, bytes); }),
      {static_cast<const char*>(start), bytes}};
}

// The leader hears from everybody, and then answers with the vote's outcome and its files.
HostLink::Message HostLink::Meet(Message mine) {
  if (!connected_) return {.yes = false};
  if (!leads_) {
    if (Send(leader_, mine.yes, {}) && Receive(mine)) return mine;
    return {.yes = false};
  }
  std::vector<std::string> senders;
  for (Message theirs; std::ssize(senders) < members_ && Receive(theirs);) {
    mine.yes &= theirs.yes;
    senders.push_back(theirs.sender);
  }
  mine.yes &= std::ssize(senders) == members_;
  for (const std::string& sender : senders) {
    if (!Send(sender, mine.yes, mine.files)) Send(sender, mine.yes, {});
  }
  return mine;
}

bool HostLink::Send(const std::string& name, bool yes,
                    std::span<const FileDescriptor> files) const {
  Datagram datagram(name);
  secret_.copy(datagram.body.data(), kSecretBytes);
  datagram.body.back() = static_cast<char>(yes);
  datagram.header.msg_namelen = datagram.name.length;
  cmsghdr* rights = CMSG_FIRSTHDR(&datagram.header);
  rights->cmsg_len = CMSG_LEN(files.size() * sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  for (size_t i = 0; i < files.size(); ++i) {
    const int number = files[i].get();
    std::memcpy(CMSG_DATA(rights) + i * sizeof number, &number, sizeof number);
  }
  datagram.header.msg_controllen = files.empty() ? 0 : CMSG_SPACE(files.size() * sizeof(int));
  return TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &datagram.header, MSG_NOSIGNAL)) >= 0;
}

bool HostLink::Receive(Message& message) const {
  for (;;) {
    Datagram datagram("");
    if (TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &datagram.header, MSG_CMSG_CLOEXEC)) < 0) {
      return false;
    }
    std::vector<FileDescriptor> files = FilesIn(datagram.header);
    if (secret_ != std::string_view(datagram.body.data(), kSecretBytes)) continue;
    message = {datagram.body.back() != 0,
               std::move(files),
               {datagram.name.address.sun_path,
                datagram.header.msg_namelen - offsetof(sockaddr_un, sun_path)}};
    return true;
  }
}

void HostLink::SetTimeLimit(int seconds) const {
  const timeval limit = {.tv_sec = seconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket_.get(), SOL_SOCKET, option, &limit, sizeof limit);
  }
}

}  // namespace tutti::core
