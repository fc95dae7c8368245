// One message between two ranks, as its sender and its receiver see it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "base/block_pool.h"
#include "base/intrusive_hash.h"
#include "base/intrusive_list.h"
#include "datatype/convertor.h"

namespace tutti::core {

// What a message is matched by. Between two ranks, equal match keys match in the order sent.
struct MatchKey {
  static constexpr uint32_t kTagged = 1U << 31;  // Is set in a tagged message's `call_or_source`.

  static constexpr int kSignatureShift = 16;

  // A collective's sequence number wraps: it need only differ among the calls in flight.
  static uint32_t CallOf(uint64_t sequence) { return static_cast<uint32_t>(sequence) & ~kTagged; }
  int32_t CallsAfter(uint64_t sequence) const {
    return static_cast<int32_t>((call_or_source - CallOf(sequence)) << 1) / 2;
  }

  // A collective's message says in short which call sent it. That plays no part in matching.
  uint16_t signature() const { return fragment_or_tag >> kSignatureShift; }
  MatchKey WithoutSignature() const {
    if ((call_or_source & kTagged) != 0) return *this;
    return {context, call_or_source, fragment_or_tag & ((1U << kSignatureShift) - 1)};
  }

  // Equal for a message and any receive that could take it.
  uint64_t Bucket() const {
    if ((call_or_source & kTagged) != 0) return context;
    return context + (uint64_t{call_or_source} << 32 | WithoutSignature().fragment_or_tag);
  }

  uint64_t context = 0;
  uint32_t call_or_source = 0;   // A collective's sequence number, or a tagged message's sender.
  uint32_t fragment_or_tag = 0;  // Its signature, piece and step; or the message's tag.

  bool operator==(const MatchKey&) const = default;
};

// Which match keys a receive takes.
enum class Match : uint8_t { kExact, kAnySource, kAnySourceOrTag };

inline constexpr int kAnyPeer = -1;

// How a large message crosses a host. The sender alone decides, and the bytes are the same.
enum class Route : uint8_t { kAuto, kStaged, kSingleCopy };

// The owner fills in the fields, and keeps the object and its buffer until Finish is called, which
// may happen before the call that started the transfer returns. Finish may not call the messenger.
struct Transfer : ListNode<Transfer> {
  virtual void Finish(const absl::Status& status) = 0;

  int peer = 0;  // A rank of the world.
  MatchKey match_key;
  Convertor data;

 protected:
  ~Transfer() = default;
};

struct Outgoing : Transfer {
  bool one_way = false;  // The sender has little else to do, so it may share the copying.
  Route route = Route::kAuto;

 protected:
  ~Outgoing() = default;
};

struct Incoming : Transfer {
  // Delivers a piece of the message, in any order. What lies beyond `data` is dropped.
  void Deliver(size_t position, std::span<const std::byte> piece) const {
    if (position >= data.size()) return;
    data.Unpack(position, piece.first(std::min(piece.size(), data.size() - position)));
  }

  // Whether a transport may skip Deliver and write the matched message to data.data() itself.
  bool takes_raw_bytes() const { return data.contiguous() && message_bytes <= data.size(); }

  Match match = Match::kExact;

  // For a message of any size: the match allocates this, and points `data` at it.
  PooledBytes* room = nullptr;

  // Set by a match, like `peer` and `match_key`. The owner judges a size that it did not expect.
  size_t message_bytes = 0;
  // The messenger's.
  uint64_t posting_order = 0;
  HashLink<Incoming> hashed;

 protected:
  ~Incoming() = default;
};

}  // namespace tutti::core
