// Turns pieces of messages into errands for the wire, and tells the messages when they are done.
#pragma once

#include <memory>

#include "base/block_pool.h"
#include "base/object_pool.h"
#include "transport/net/packet.h"
#include "transport/net/wire.h"

namespace tutti::core {

// One end of a message on its way across the network.
class Passage {
 public:
  uint64_t number() const { return number_; }

 protected:
  // How many errands one message may have under way, and how much each moves by RDMA when the
  // data must pass through a buffer of ours.
  static constexpr int kWindow = 4;
  static constexpr size_t kRdmaPieceBytes = 256 << 10;

  ~Passage() = default;

  int peer_ = 0;
  uint64_t number_ = 0;
  int under_way_ = 0;

 private:
  friend class Courier;

  // An errand has ended later than the call that started it.
  virtual void Advance() = 0;
};

class Courier {
 public:
  Courier(std::unique_ptr<Wire> wire, BlockPool& blocks, int rank)
      : traits_(wire->traits()), blocks_(blocks), rank_(rank), wire_(std::move(wire)) {}

  Wire& wire() const { return *wire_; }
  const WireTraits& traits() const { return traits_; }
  bool idle() const { return parcels_.in_use() == 0; }

  PooledBytes Keep(std::span<const std::byte> bytes) const;

  // Fills in the header's sender, and the number of the message that it belongs to, if any.
  void Post(int peer, Passage* owner, Header header, const Convertor& payload = {});

  // `position` counts from the start of the message, which is what `key` exposes.
  void Put(Passage& owner, std::span<const std::byte> key, size_t position, const Convertor& piece);
  void Get(Passage& owner, std::span<const std::byte> key, size_t position, size_t bytes,
           const Incoming& receive);

  void OnErrandDone(Errand& errand);

  // From now on no message advances.
  void Halt() { halted_ = true; }

 private:
  struct Parcel : Errand {
    Passage* owner = nullptr;
    PooledBytes bounce;
    const Incoming* deliver_to = nullptr;  // Takes `bounce` after a get.
  };

  Parcel& NewParcel(Errand::Kind kind, int peer, Passage* owner);
  void Load(Parcel& parcel, const Convertor& payload);
  void Dispatch(Parcel& parcel);
  void Retire(Parcel& parcel);

  const WireTraits traits_;
  BlockPool& blocks_;
  const int rank_;
  bool halted_ = false;
  ObjectPool<Parcel> parcels_;
  const std::unique_ptr<Wire> wire_;
};

}  // namespace tutti::core
