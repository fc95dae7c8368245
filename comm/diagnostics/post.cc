#include "comm/diagnostics/post.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace tutti::core {
namespace {

constexpr Label kLabel{.context = HashText("watchdog")};

Convertor BytesOf(std::string& text) {
  return {reinterpret_cast<std::byte*>(text.data()), text.size()};
}

}  // namespace

// The transports outlive the parcels, so they must let go of them.
Post::~Post() {
  DropFinishedSends();
  if (sends_.empty() && receives_.empty()) return;
  messenger_.Fail(Error(Fault::kRequest, "Tutti was shut down"));
}

void Post::Send(int peer, const Note& note) {
  Parcel<Outgoing>& parcel = sends_.emplace_back();
  parcel.bytes = EncodeNote(note);
  parcel.peer = peer;
  parcel.label = kLabel;
  parcel.data = BytesOf(parcel.bytes);
  messenger_.Send(parcel);
}

std::vector<Post::Letter> Post::Collect() {
  DropFinishedSends();
  messenger_.Sweep();
  while (const Arrival* arrival = messenger_.Probe(kAnyPeer, kLabel, Match::kExact)) {
    Parcel<Incoming>& parcel = receives_.emplace_back();
    parcel.bytes.resize(std::min(arrival->bytes, kLongestNote));
    parcel.peer = arrival->peer;
    parcel.label = kLabel;
    parcel.data = BytesOf(parcel.bytes);
    messenger_.Receive(parcel);
  }
  std::vector<Letter> letters;
  receives_.remove_if([&](const Parcel<Incoming>& parcel) {
    if (!parcel.finished) return false;
    std::optional<Note> note = DecodeNote(parcel.bytes, messenger_.ranks());
    if (note) letters.push_back({parcel.peer, *std::move(note)});
    return true;
  });
  return letters;
}

void Post::DropFinishedSends() {
  sends_.remove_if([](const Parcel<Outgoing>& parcel) { return parcel.finished; });
}

}  // namespace tutti::core
