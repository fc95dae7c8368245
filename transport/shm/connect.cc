#include "transport/shm/connect.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/file_limit.h"
#include "transport/shm/file_passing.h"
#include "transport/shm/shm_transport.h"

namespace tutti::core {
namespace {

FileDescriptor CreateFile(const char* name, size_t bytes) {
  if (bytes > MaxFileBytes()) return {};
  FileDescriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    return {};
  }
  return file;
}

// The arenas' file and then the heap's, as far as they can be had.
std::vector<FileDescriptor> CreateFiles(int ranks) {
  std::vector<FileDescriptor> files;
  const std::optional<size_t> bytes = shm::Segment::FileBytes(ranks);
  FileDescriptor arenas = bytes ? CreateFile("tutti-arenas", *bytes) : FileDescriptor();
  if (!arenas) return files;
  files.push_back(std::move(arenas));
  FileDescriptor heap = CreateFile("tutti-heap", SharedHeap::FileBytes(ranks));
  if (heap) files.push_back(std::move(heap));
  return files;
}

// Every rank of the job makes the same exchanges, also one that has nothing to share.
class Connector {
 public:
  Connector(std::span<const Place> places, OutOfBand& out_of_band) : out_of_band_(out_of_band) {
    for (int rank = 0; rank < out_of_band.size(); ++rank) {
      if (rank == out_of_band.rank()) local_rank_ = static_cast<int>(neighbours_.size());
      if (places[rank].host == places[out_of_band.rank()].host) neighbours_.push_back(rank);
    }
  }

  absl::StatusOr<SharedMemory> Connect(Messenger& messenger, const Settings& settings) {
    std::vector<FileDescriptor> files = ShareFiles();
    files.resize(2);
    std::unique_ptr<shm::Segment> segment;
    std::optional<shm::PeerMemory> memory;
    std::shared_ptr<SharedHeap> heap;
    if (files[0]) segment = shm::Segment::Join(std::move(files[0]), local_rank_, ranks());
    if (segment) memory.emplace(*segment, messenger.scheduler().blocks());
    if (files[1]) heap = std::make_shared<SharedHeap>(std::move(files[1]), local_rank_, ranks());

    const bool joined = Vote(segment != nullptr).on_host;
    const bool has_heap = Vote(heap != nullptr).on_host;
    const bool single_copy = settings.single_copy && AgreeOnCma(joined ? &*memory : nullptr);
    if (!status_.ok()) return status_;
    if (!joined) return SharedMemory{};
    if (single_copy) memory->EnableCma();
    if (has_heap) memory->EnableSharedHeap(heap);
    return SharedMemory{std::make_unique<shm::ShmTransport>(messenger, neighbours_,
                                                            std::move(segment), *std::move(memory)),
                        has_heap ? heap : nullptr};
  }

 private:
  struct Tally {
    bool on_host;
    bool in_job;
  };

  int ranks() const { return static_cast<int>(neighbours_.size()); }

  // After a failed exchange, every answer is empty.
  std::vector<std::string> Exchange(const std::string& mine) {
    if (status_.ok()) {
      auto all = out_of_band_.Allgather(mine);
      if (all.ok()) return *std::move(all);
      status_ = all.status();
    }
    return std::vector<std::string>(out_of_band_.size());
  }

  bool AllNeighboursAnswered(const std::vector<std::string>& answers) const {
    return std::ranges::none_of(neighbours_, [&](int rank) { return answers[rank].empty(); });
  }

  Tally Vote(bool yes) {
    const std::vector<std::string> votes = Exchange(yes ? "y" : "");
    return {AllNeighboursAnswered(votes), std::ranges::none_of(votes, &std::string::empty)};
  }

  // The host's first rank makes the files and hands them to the others.
  std::vector<FileDescriptor> ShareFiles() {
    const shm::FilePassing passing;
    const bool makes_files = local_rank_ == 0;
    std::vector<FileDescriptor> files;
    if (makes_files && ranks() > 1) files = CreateFiles(ranks());
    const std::vector<std::string> addresses =
        Exchange(makes_files && files.empty() ? "" : passing.address());
    if (!AllNeighboursAnswered(addresses)) return {};
    if (!makes_files) return passing.Receive();
    for (int i = 1; i < ranks(); ++i) passing.Send(addresses[neighbours_[i]], files);
    return files;
  }

  // `memory` is null where the host shares nothing.
  bool AgreeOnCma(const shm::PeerMemory* memory) {
    const auto probe = [&] { return Vote(memory == nullptr || memory->ProbeCma()); };
    const Tally first = probe();
    if (first.in_job) return true;
    // Yama admits only ancestors unless told otherwise. Naming the launcher admits its descendants.
    // This comes second because it would narrow a wider grant that the native MPI has made.
    if (!first.on_host) prctl(PR_SET_PTRACER, getppid());
    Exchange("");
    return probe().on_host;
  }

  OutOfBand& out_of_band_;
  std::vector<int> neighbours_;
  int local_rank_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<SharedMemory> ConnectSharedMemory(Messenger& messenger, const Settings& settings,
                                                 std::span<const Place> places,
                                                 OutOfBand& out_of_band) {
  return Connector(places, out_of_band).Connect(messenger, settings);
}

}  // namespace tutti::core
