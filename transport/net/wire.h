// What the network protocol needs from a network: packets that arrive once each, in any order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "base/intrusive_list.h"
#include "transport/net/packet.h"

namespace tutti::core {

// One piece of work for a wire. It and all that it points to last until it is done.
struct WireOperation : ListNode<WireOperation> {
  enum class Kind : uint8_t {
    kPacket,  // Done once it will arrive with no further help from this rank.
    kGet,
    kPut,  // Done once the bytes are in the peer's memory.
  };

  Kind kind = Kind::kPacket;
  int peer = 0;
  std::span<std::byte> data;

  HeaderBytes header{};  // Of a packet.

  // Of a get or put: the peer's MemoryRegion, and where `data` lies in it.
  std::span<const std::byte> key;
  size_t position = 0;
};

// Memory that peers may get from and put to.
struct MemoryRegion {
  std::span<const std::byte> key;  // At most kMaxKeyBytes bytes.
};

class WireListener {
 public:
  // Called from Poll and Close alone. They may start operations.
  virtual void OnPacket(std::span<const std::byte> header, std::span<const std::byte> payload) = 0;
  virtual void OnOperationDone(WireOperation& operation) = 0;

  // A peer that this rank has sent to is gone. Operations to it may never be done.
  virtual void OnLost(int peer, const absl::Status& cause) = 0;

 protected:
  ~WireListener() = default;
};

struct WireTraits {
  size_t packet_bytes = 0;  // The largest payload.
  bool rdma = false;
  // It may register what it sends, which fails for memory that the program cannot write.
  bool registers_sources = false;
};

class Wire {
 public:
  virtual ~Wire() = default;

  virtual WireTraits traits() const = 0;
  virtual void Listen(WireListener& listener) = 0;

  // True if the operation is done already. Then the listener does not hear of it.
  virtual bool Start(WireOperation& operation) = 0;

  // Only with RDMA. Null if the memory cannot be registered.
  virtual MemoryRegion* Register(std::span<std::byte> memory) = 0;
  virtual void Deregister(MemoryRegion& region) = 0;

  // As in ProgressSource.
  virtual bool Poll() = 0;
  virtual std::optional<int> Arm() = 0;

  // Looks for lost peers in ways too slow for Poll. Called a few times a second.
  virtual void CheckPeers() {}

  // Carries on until `settled` and all packets have left, but only briefly. After that it touches
  // no operation and no registered memory, and only Deregister and the destructor may be called.
  virtual void Close(const std::function<bool()>& settled) = 0;
};

}  // namespace tutti::core
