// Messages of every kind, for a rank to send to the next and to check as they come from the last.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "transport/messenger.h"

namespace tutti::core {

// A transfer that remembers how it ended.
template <class Side>
struct Recorded final : Side {
  void Finish(const absl::Status& status) override { outcome = status; }

  std::optional<absl::Status> outcome;
};

// Sizes around the ends of a packet, of a piece moved by RDMA, and of a window of either.
std::vector<size_t> SizesAround(size_t packet_bytes);

// All have the same match key, so each reaches its own receive only if their order is kept.
class Exchange {
 public:
  Exchange(Messenger& messenger, std::span<const size_t> sizes);

  void StartSends();
  void StartReceives();
  bool done() const;
  // The first transfer's error, or the first wrong byte.
  absl::Status Check() const;

 private:
  enum class Landing : uint8_t { kContiguous, kStrided, kTruncated };

  struct Case {
    size_t bytes = 0;
    Landing landing = Landing::kContiguous;
    std::vector<uint8_t> source;
    std::vector<uint8_t> destination;
    std::vector<uint8_t> expected;
    Recorded<Outgoing> send;
    Recorded<Incoming> receive;
  };

  void PrepareSend(Case& c, bool strided) const;
  void PrepareReceive(Case& c) const;

  Messenger& messenger_;
  const Ref<Datatype> every_other_byte_;
  std::deque<Case> cases_;
};

}  // namespace tutti::core
