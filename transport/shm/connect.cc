#include "transport/shm/connect.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/process_status.h"
#include "transport/shm/shm_transport.h"

namespace tutti::core {
namespace {

// The arenas' file and then the heap's, as far as they can be had.
std::vector<FileDescriptor> CreateFiles(int ranks) {
  std::vector<FileDescriptor> files;
  const std::optional<size_t> bytes = shm::Segment::FileBytes(ranks);
  FileDescriptor arenas = bytes ? CreateSharedFile("tutti-arenas", *bytes) : FileDescriptor();
  if (!arenas) return files;
  files.push_back(std::move(arenas));
  FileDescriptor heap = CreateSharedFile("tutti-heap", SharedHeap::FileBytes(ranks));
  if (heap) files.push_back(std::move(heap));
  return files;
}

pid_t ParentOf(pid_t process) {
  return static_cast<pid_t>(StatusField(std::to_string(process), "PPid"));
}

bool AgreeOnCma(const shm::PeerMemory& memory, HostLink& link) {
  constexpr int kMaxWrappers = 3;
  if (link.Vote(memory.ProbeCma())) return true;
  // Yama admits only ancestors unless told otherwise. Naming the launcher admits its descendants.
  // This comes second because it would narrow a wider grant that the native MPI has made.
  // Wrapper scripts may lie between.
  pid_t ancestor = getppid();
  for (int wrappers = 0; wrappers <= kMaxWrappers; ++wrappers, ancestor = ParentOf(ancestor)) {
    if (ancestor > 1 || wrappers == 0) prctl(PR_SET_PTRACER, ancestor);
    link.Vote(true);
    if (link.Vote(memory.ProbeCma())) return true;
  }
  prctl(PR_SET_PTRACER, getppid());
  return false;
}

}  // namespace

SharedMemory ConnectSharedMemory(Messenger& messenger, const Settings& settings,
                                 std::vector<int> neighbours, HostLink& link) {
  const auto ranks = static_cast<int>(neighbours.size());
  const auto rank =
      static_cast<int>(std::ranges::find(neighbours, messenger.rank()) - neighbours.begin());
  std::vector<FileDescriptor> files =
      link.ShareFiles(link.leads() ? CreateFiles(ranks) : std::vector<FileDescriptor>());
  files.resize(2);
  std::unique_ptr<shm::Segment> segment;
  std::optional<shm::PeerMemory> memory;
  if (files[0]) segment = shm::Segment::Join(std::move(files[0]), rank, ranks);
  if (segment) memory.emplace(*segment, messenger.scheduler().blocks());
  if (!link.Vote(memory.has_value()) || !memory) return {};

  std::shared_ptr<SharedHeap> heap;
  if (link.Vote(static_cast<bool>(files[1]))) {
    heap = std::make_shared<SharedHeap>(std::move(files[1]), rank, ranks);
    memory->EnableSharedHeap(heap);
  }
  if (settings.single_copy && AgreeOnCma(*memory, link)) memory->EnableCma();
  return {std::make_unique<shm::ShmTransport>(messenger, std::move(neighbours), std::move(segment),
                                              *std::move(memory)),
          heap};
}

}  // namespace tutti::core
