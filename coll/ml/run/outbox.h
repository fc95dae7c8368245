// The buffers that one piece of a collective sends from.
#pragma once

#include "absl/container/inlined_vector.h"
#include "coll/ml/run/fragment.h"

namespace tutti::core {

// Await sends() before it goes out of scope. Until then, no step of the algorithm has to wait for
// a receiver.
class Outbox {
 public:
  explicit Outbox(Fragment& fragment) : fragment_(fragment), sends_(fragment.scheduler()) {}

  // Both last as long as the outbox. Bytes that have been sent from them must not change.
  std::byte* Publish(size_t bytes) {  // Null if there is no room.
    return published_.emplace_back(fragment_.Publish(bytes)).data();
  }
  std::byte* Scratch(size_t bytes) {
    return private_.emplace_back(fragment_.Scratch(bytes)).data();
  }

  Step& sends() { return sends_; }

 private:
  static constexpr size_t kUsualBuffers = 8;

  Fragment& fragment_;
  Step sends_;
  absl::InlinedVector<Publication, kUsualBuffers> published_;
  absl::InlinedVector<PooledBytes, kUsualBuffers> private_;
};

}  // namespace tutti::core
