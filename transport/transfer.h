// One message between two ranks, as its sender and its receiver see it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "base/intrusive_list.h"
#include "datatype/combiner.h"
#include "datatype/convertor.h"

namespace tutti::core {

// What a message is matched by. Between two ranks, equal labels match in the order sent.
struct Label {
  uint64_t context = 0;
  uint32_t sequence = 0;
  uint32_t step = 0;

  bool operator==(const Label&) const = default;
};

// Which labels a receive takes.
enum class Match : uint8_t { kExact, kAnySequence, kAnySequenceOrStep };

inline constexpr int kAnyPeer = -1;

// A transport cuts a message only at multiples of this, so that no cut splits an element whose
// size divides it.
inline constexpr size_t kCutAlignment = 64;

// How a large message crosses a host. The sender alone decides, and the bytes are the same.
enum class Route : uint8_t { kAuto, kStaged, kSingleCopy };

// The owner fills in the fields, and keeps the object and its buffer until Finish is called, which
// may happen before the call that started the transfer returns. Finish may not call the messenger.
struct Transfer : ListNode<Transfer> {
  virtual void Finish(const absl::Status& status) = 0;

  int peer = 0;  // A rank of the world.
  Label label;
  Convertor data;

 protected:
  ~Transfer() = default;
};

struct Outgoing : Transfer {
  // The sender has little else to do, so it may as well share the copying.
  bool one_way = false;
  // The receiver is likely to combine it with data of its own.
  bool in_reduction = false;
  // The buffers of its call do not stay in the sender's caches, whoever reads them.
  bool fills_caches = false;
  // `data` is part of a buffer that no cache can hold.
  bool outgrows_caches = false;
  const Combiner* combiner =
      nullptr;  // The one that it would combine with, unless that is the user's.
  Route route = Route::kAuto;
  // Messages of one purpose and size are expected to find the caches in the same state.
  uint8_t purpose = 0;
  // Unless it is 0, all messages of this rank that ever have this number hold the same bytes.
  uint64_t content = 0;

 protected:
  ~Outgoing() = default;
};

struct Incoming : Transfer {
  // Delivers a piece of the message, in any order. What lies beyond `data` is dropped. `near`: the
  // piece was written by a core that shares a cache with this one.
  void Deliver(size_t position, std::span<const std::byte> piece, bool near = false) const {
    if (position >= data.size()) return;
    piece = piece.first(std::min(piece.size(), data.size() - position));
    if (combiner == nullptr) {
      if (!data.contiguous() || piece.size() < kLeastBulkBytes) return data.Unpack(position, piece);
      const auto copy = stores == Stores::kStreaming ? StreamBulk : (near ? CopyBulk : FetchBulk);
      return copy(data.data() + position, piece.data(), piece.size());
    }
    const std::byte* mine = operand + position;
    (*combiner)(operand_first ? mine : piece.data(), operand_first ? piece.data() : mine,
                data.data() + position, piece.size(), stores);
  }

  // Whether a transport may skip Deliver and write the matched message to data.data() itself.
  bool takes_raw_bytes() const {
    return combiner == nullptr && data.contiguous() && message_bytes <= data.size();
  }

  Match match = Match::kExact;
  Stores stores = Stores::kCached;

  // With a combiner, `data` is contiguous and gets the message combined with `operand`.
  const Combiner* combiner = nullptr;
  const std::byte* operand = nullptr;
  bool operand_first = false;

  // Set by a match, like `peer` and `label`. The owner judges a size that it did not expect.
  size_t message_bytes = 0;
  uint64_t posting_order = 0;  // The messenger's.

 protected:
  ~Incoming() = default;
};

}  // namespace tutti::core
