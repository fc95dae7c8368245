#include "tests/transport/net/forked_ranks.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/error.h"
#include "tests/transport/net/exchange.h"
#include "transport/net/net_transport.h"
#include "transport/ucx/ucx_transport.h"

namespace tutti::core {
namespace {

constexpr unsigned kLimitSeconds = 20;
constexpr size_t kMaxRanks = 8;

class Note {
 public:
  void Write(const std::string& text) { size_ = text.copy(text_.data(), text_.size()); }
  std::string Read() const { return {text_.data(), size_}; }

 private:
  size_t size_ = 0;
  std::array<char, 16 << 10> text_{};
};

// Lies in memory that all the processes share.
struct Outcomes {
  std::atomic<int> arrivals = 0;
  std::array<Note, kMaxRanks> gathered;
  std::array<Note, kMaxRanks> endings;
};

class BoardExchange final : public OutOfBand {
 public:
  BoardExchange(Outcomes& outcomes, int rank, int size)
      : outcomes_(outcomes), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool /*reads*/) override {
    outcomes_.gathered[rank_].Write(mine);
    Meet();
    std::vector<std::string> all(size_);
    for (int r = 0; r < size_; ++r) all[r] = outcomes_.gathered[r].Read();
    Meet();
    return summarize(all);
  }

 private:
  void Meet() {
    const int all_here = (outcomes_.arrivals++ / size_ + 1) * size_;
    while (outcomes_.arrivals < all_here) usleep(200);
  }

  Outcomes& outcomes_;
  const int rank_;
  const int size_;
};

absl::Status RunRank(const ForkedJob& job, OutOfBand& out_of_band,
                     const std::function<absl::Status(const ForkedRank&)>& body) {
  if (job.before_connecting) job.before_connecting(out_of_band.rank());
  Scheduler scheduler(Threading::kSerialized, /*crowded=*/true);
  Messenger messenger(scheduler, out_of_band.rank(), job.ranks);
  HostLink unused;
  auto wire =
      OpenUcxWire(job.settings, /*ranks_on_host=*/1, UcxAttempt::kBeforeTcp, out_of_band, unused);
  const absl::Status opened = out_of_band.FailTogether(wire.status());
  if (!opened.ok()) return wire.ok() ? opened : wire.status();
  messenger.Attach(std::make_unique<NetTransport>(messenger, *std::move(wire)));
  const EngineGuard guard(scheduler);
  const ForkedRank rank(messenger);
  absl::Status status = body(rank);
  if (status.ok()) status = rank.Barrier();
  if (!status.ok()) return status;
  messenger.Depart();
  rank.Barrier().IgnoreError();
  return status;
}

}  // namespace

absl::Status ForkedRank::Send(int peer, const Convertor& data) const {
  Recorded<Outgoing> message;
  message.peer = peer;
  message.data = data;
  messenger_.Send(message);
  WaitUntil([&] { return message.outcome.has_value(); });
  return message.outcome.value_or(absl::OkStatus());
}

absl::Status ForkedRank::Receive(int peer, const Convertor& data) const {
  Recorded<Incoming> receive;
  receive.peer = peer;
  receive.data = data;
  messenger_.Receive(receive);
  WaitUntil([&] { return receive.outcome.has_value(); });
  return receive.outcome.value_or(absl::OkStatus());
}

absl::Status ForkedRank::Barrier() const {
  const int ranks = messenger_.ranks();
  absl::Status status;
  for (int distance = 1; distance < ranks; distance *= 2) {
    status.Update(Send((rank() + distance) % ranks));
    status.Update(Receive((rank() + ranks - distance) % ranks));
  }
  return status;
}

std::vector<std::string> RunForked(const ForkedJob& job,
                                   const std::function<absl::Status(const ForkedRank&)>& body) {
  void* memory =
      mmap(nullptr, sizeof(Outcomes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Outcomes& outcomes = *new (memory) Outcomes;
  std::vector<pid_t> children(job.ranks);
  for (int rank = 0; rank < job.ranks; ++rank) {
    children[rank] = fork();
    if (children[rank] != 0) continue;
    alarm(kLimitSeconds);
    setenv("UCX_NET_DEVICES", "lo", /*overwrite=*/1);
    BoardExchange out_of_band(outcomes, rank, job.ranks);
    const absl::Status status = RunRank(job, out_of_band, body);
    outcomes.endings[rank].Write(status.ok() ? "ok" : MessageOf(status));
    _exit(EXIT_SUCCESS);
  }
  std::vector<std::string> endings(job.ranks);
  for (int rank = 0; rank < job.ranks; ++rank) {
    int status = 0;
    waitpid(children[rank], &status, 0);
    endings[rank] = WIFSIGNALED(status) ? "signal " + std::to_string(WTERMSIG(status))
                                        : outcomes.endings[rank].Read();
  }
  munmap(memory, sizeof(Outcomes));
  return endings;
}

}  // namespace tutti::core
