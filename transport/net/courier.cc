#include "transport/net/courier.h"

#include <algorithm>

#include "base/valgrind.h"

namespace tutti::core {

PooledBytes Courier::Keep(std::span<const std::byte> bytes) const {
  PooledBytes copy(blocks_, bytes.size());
  std::ranges::copy(bytes, copy.data());
  return copy;
}

void Courier::Post(int peer, Passage* owner, Header header, const Convertor& payload) {
  header.sender = rank_;
  if (owner != nullptr) header.number = owner->number_;
  Parcel& parcel = NewParcel(Errand::Kind::kPacket, peer, owner);
  parcel.header = EncodeHeader(header);
  Load(parcel, payload);
  Dispatch(parcel);
}

void Courier::Put(Passage& owner, std::span<const std::byte> key, size_t position,
                  const Convertor& piece) {
  Parcel& parcel = NewParcel(Errand::Kind::kPut, owner.peer_, &owner);
  parcel.key = key;
  parcel.position = position;
  Load(parcel, piece);
  Dispatch(parcel);
}

void Courier::Get(Passage& owner, std::span<const std::byte> key, size_t position, size_t bytes,
                  const Incoming& receive) {
  Parcel& parcel = NewParcel(Errand::Kind::kGet, owner.peer_, &owner);
  parcel.key = key;
  parcel.position = position;
  if (receive.takes_raw_bytes()) {
    parcel.data = {receive.data.data() + position, bytes};
  } else {
    parcel.bounce = PooledBytes(blocks_, bytes);
    parcel.data = {parcel.bounce.data(), bytes};
    parcel.deliver_to = &receive;
  }
  Dispatch(parcel);
}

void Courier::OnErrandDone(Errand& errand) {
  auto& parcel = static_cast<Parcel&>(errand);
  Passage* owner = parcel.owner;
  Retire(parcel);
  if (owner != nullptr && !halted_) owner->Advance();
}

Courier::Parcel& Courier::NewParcel(Errand::Kind kind, int peer, Passage* owner) {
  Parcel& parcel = parcels_.Take();
  parcel.kind = kind;
  parcel.peer = peer;
  parcel.owner = owner;
  parcel.deliver_to = nullptr;
  if (owner != nullptr) ++owner->under_way_;
  return parcel;
}

void Courier::Load(Parcel& parcel, const Convertor& payload) {
  if (payload.contiguous()) {
    parcel.data = {payload.data(), payload.size()};
    return;
  }
  parcel.bounce = PooledBytes(blocks_, payload.size());
  parcel.data = {parcel.bounce.data(), payload.size()};
  payload.Pack(0, parcel.data);
}

void Courier::Dispatch(Parcel& parcel) {
  if (wire_->Start(parcel)) Retire(parcel);
}

void Courier::Retire(Parcel& parcel) {
  if (parcel.deliver_to != nullptr) {
    MarkWrittenByPeer(parcel.data.data(), parcel.data.size());
    parcel.deliver_to->Deliver(parcel.position, parcel.data);
  }
  if (parcel.owner != nullptr) --parcel.owner->under_way_;
  parcel.bounce = PooledBytes();
  parcels_.Return(parcel);
}

}  // namespace tutti::core
