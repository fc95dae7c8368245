#include "tests/transport/net/exchange.h"

#include <algorithm>
#include <string>

#include "base/error.h"

namespace tutti::core {
namespace {

constexpr uint8_t kUntouched = 0x5a;
constexpr size_t kGuardBytes = 64;

// It has no period that a misplaced piece could hide in.
uint8_t ByteOf(int sender, size_t message, size_t position) {
  return ((position + message * 977 + sender) * 0x9e3779b97f4a7c15) >> 56;
}

}  // namespace

std::vector<size_t> SizesAround(size_t packet_bytes) {
  constexpr size_t kPastTheRdmaWindow = (1 << 20) + 65;
  return {0,
          1,
          packet_bytes - 1,
          packet_bytes,
          packet_bytes + 1,
          2 * packet_bytes,
          std::max(5 * packet_bytes + 1, kPastTheRdmaWindow)};
}

Exchange::Exchange(Messenger& messenger, std::span<const size_t> sizes)
    : messenger_(messenger),
      every_other_byte_(*Datatype::Resized(Datatype::Of(Element::kByte), 0, 2)) {
  for (const size_t bytes : sizes) {
    for (const Landing landing : {Landing::kContiguous, Landing::kStrided, Landing::kTruncated}) {
      for (const bool strided : {false, true}) {
        Case& c = cases_.emplace_back();
        c.bytes = bytes;
        c.landing = landing;
        PrepareSend(c, strided);
        PrepareReceive(c);
      }
    }
  }
}

void Exchange::PrepareSend(Case& c, bool strided) const {
  const size_t stride = strided ? 2 : 1;
  const size_t message = cases_.size();
  const int rank = messenger_.rank();
  c.source.resize(c.bytes * stride);
  for (size_t i = 0; i < c.bytes; ++i) c.source[i * stride] = ByteOf(rank, message, i);
  c.send.peer = (rank + 1) % messenger_.ranks();
  c.send.data = strided ? Convertor(c.source.data(), c.bytes, *every_other_byte_)
                        : Convertor(c.source.data(), c.bytes);
}

void Exchange::PrepareReceive(Case& c) const {
  const int peer = (messenger_.rank() + messenger_.ranks() - 1) % messenger_.ranks();
  const size_t message = cases_.size();
  const size_t stride = c.landing == Landing::kStrided ? 2 : 1;
  const size_t room = c.landing == Landing::kTruncated ? c.bytes / 2 : c.bytes;
  c.destination.assign(room * stride + kGuardBytes, kUntouched);
  c.expected = c.destination;
  for (size_t i = 0; i < room; ++i) c.expected[i * stride] = ByteOf(peer, message, i);
  c.receive.peer = peer;
  c.receive.data = stride == 2 ? Convertor(c.destination.data(), room, *every_other_byte_)
                               : Convertor(c.destination.data(), room);
}

void Exchange::StartSends() {
  for (Case& c : cases_) {
    c.send.outcome.reset();
    messenger_.Send(c.send);
  }
}

void Exchange::StartReceives() {
  for (Case& c : cases_) {
    c.receive.outcome.reset();
    std::ranges::fill(c.destination, kUntouched);
    messenger_.Receive(c.receive);
  }
}

bool Exchange::done() const {
  return std::ranges::all_of(cases_,
                             [](const Case& c) { return c.send.outcome && c.receive.outcome; });
}

absl::Status Exchange::Check() const {
  for (const Case& c : cases_) {
    if (!c.send.outcome || !c.receive.outcome) return Error(Fault::kRequest, "still pending");
    if (!c.send.outcome->ok()) return *c.send.outcome;
    if (!c.receive.outcome->ok()) return *c.receive.outcome;
    if (c.receive.message_bytes == c.bytes && c.destination == c.expected) continue;
    return Error(Fault::kMismatch, "wrong data in " + std::to_string(c.bytes) + " bytes, landing " +
                                       std::to_string(static_cast<int>(c.landing)));
  }
  return absl::OkStatus();
}

}  // namespace tutti::core
