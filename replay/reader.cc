#include "replay/reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/file_descriptor.h"
#include "request/completion.h"

namespace tutti::core::replay {
namespace {

using Bytes = std::span<const std::byte>;

// Fewer, if there are no more.
Bytes Take(Bytes& bytes, size_t count) {
  const Bytes front = bytes.first(std::min(count, bytes.size()));
  bytes = bytes.subspan(front.size());
  return front;
}

// What is missing reads as zeros.
template <class T>
T Load(Bytes bytes) {
  std::array<std::byte, sizeof(T)> copy{};
  std::ranges::copy(Take(bytes, sizeof(T)), copy.begin());
  return std::bit_cast<T>(copy);
}

bool AllZero(Bytes bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
}

template <class T>
bool TakeField(Bytes& bytes, T& field) {
  uint64_t zigzag = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint64_t>(Take(bytes, 1)[0]);
    zigzag |= (byte & 0x7f) << shift;
    if (byte >= 0x80) continue;
    const auto value = static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
    field = static_cast<T>(value);
    return static_cast<int64_t>(field) == value;
  }
  return false;
}

template <class T>
bool TakeBody(Bytes& bytes, T& event) {
  return std::apply([&](auto&... fields) { return (TakeField(bytes, fields) && ...); },
                    FieldsOf(event));
}

bool TakeBody(Bytes& bytes, Data& data) {
  size_t length = 0;
  if (!TakeField(bytes, length) || length > bytes.size()) return false;
  data.bytes = Take(bytes, length);
  return true;
}

bool IsSound(const CallEvent& call) { return call.action <= kLastAction; }
bool IsSound(const EmptyPolls& empty_polls) { return empty_polls.polls != 0; }
bool IsSound(const CompletedIndex& pick) { return pick.index >= 0; }
bool IsSound(const PollResult& verdict) { return verdict.picks >= kNoneStarted; }
bool IsSound(const auto& /*event*/) { return true; }

template <size_t kIndex = 0>
std::optional<Event> TakeEventOfKind(Bytes& bytes, size_t kind) {
  if constexpr (kIndex < std::variant_size_v<Event>) {
    using Kind = std::variant_alternative_t<kIndex, Event>;
    if (kind != Kind::kCode) return TakeEventOfKind<kIndex + 1>(bytes, kind);
    Event event = Kind();
    if (TakeBody(bytes, std::get<Kind>(event)) && IsSound(std::get<Kind>(event))) return event;
  }
  return std::nullopt;
}

std::optional<Event> TakeEvent(Bytes& bytes, EventCache& repeats) {
  size_t kind = 0;
  if (!TakeField(bytes, kind)) return std::nullopt;
  std::optional<Event> event = TakeEventOfKind(bytes, kind);
  if (EventCache::IsRepeat(kind)) event = repeats.Recall(kind);
  if (event) std::visit([&](const auto& each) { repeats.Note(each); }, *event);
  return event;
}

// The last block may have been under way: its checksum can lag, and half an event can follow.
bool IsSoundBlock(Bytes block, size_t number, bool last, EventCache& repeats) {
  const auto seal = Load<BlockHeader>(Take(block, sizeof(BlockHeader)));
  if (seal.length == 0 || seal.length > block.size() || seal.checked > seal.length) return false;
  Bytes events = Take(block, seal.length);
  if (!last && (seal.checked != seal.length || !AllZero(block))) return false;
  const uint32_t checksum = ExtendChecksum(number, events.first(seal.checked));
  if (checksum != seal.checksum) return false;
  while (!events.empty()) {
    if (!TakeEvent(events, repeats)) return false;
  }
  return true;
}

// Leaves out the space that was reserved and never used.
size_t CountBlocks(Bytes bytes) {
  size_t count = (bytes.size() + kBlockBytes - 1) / kBlockBytes;
  while (count > 1 && Load<uint64_t>(bytes.subspan((count - 1) * kBlockBytes)) == 0) --count;
  return count;
}

absl::Status Refusal(const std::string& reason) { return Error(Fault::kSetting, reason); }

absl::Status CheckHeader(const Header& header, Bytes block) {
  if (header.magic != kMagic) return Refusal("is not a Tutti log");
  if (header.version < kOldestFormatVersion || header.version > kFormatVersion) {
    return Refusal(absl::StrCat("has format version ", header.version,
                                ", but this release reads only versions ", kOldestFormatVersion,
                                " to ", kFormatVersion));
  }
  Take(block, sizeof(Header));
  if (header.checksum != ChecksumOf(header) || !AllZero(block) || header.rank < 0 ||
      header.rank >= header.ranks || header.interface > Interface::kMpi) {
    return Refusal("has a damaged header");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Reader> Reader::Parse(Bytes bytes) {
  const size_t count = CountBlocks(bytes);
  Reader reader;
  reader.header_ = Load<Header>(bytes);
  if (absl::Status status = CheckHeader(reader.header_, Take(bytes, kBlockBytes)); !status.ok()) {
    return status;
  }
  reader.blocks_ = bytes;
  EventCache repeats;
  size_t sound_bytes = 0;
  for (size_t number = 1; number < count; ++number) {
    const bool last = number + 1 == count;
    const Bytes block = Take(bytes, kBlockBytes);
    if (IsSoundBlock(block, number, last, repeats)) {
      sound_bytes += block.size();
    } else if (last) {
      reader.torn_ = true;
    } else {
      return Refusal(absl::StrCat("is damaged in the block at byte ", number * kBlockBytes));
    }
  }
  reader.blocks_ = reader.blocks_.first(sound_bytes);
  return reader;
}

absl::StatusOr<Reader> Reader::Open(const std::string& folder, int rank) {
  const std::string path = LogPath(folder, rank);
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0) return ErrnoError("cannot read " + path);
  if (!S_ISREG(facts.st_mode) || facts.st_size == 0) return Refusal(path + " is not a Tutti log");
  const size_t size = facts.st_size;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return ErrnoError("cannot map " + path);
  std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });

  absl::StatusOr<Reader> reader = Parse({static_cast<const std::byte*>(start), size});
  if (!reader.ok()) return Refusal(path + " " + MessageOf(reader.status()));
  if (reader->header_.rank != rank) {
    return Refusal(absl::StrCat(path, " is the log of rank ", reader->header_.rank));
  }
  if (reader->torn()) Notify(path + " has a torn tail, which is dropped");
  reader->mapping_ = std::move(mapping);
  return reader;
}

std::optional<Event> Reader::Next() {
  if (events_.empty()) {
    Bytes block = Take(blocks_, kBlockBytes);
    const auto seal = Load<BlockHeader>(Take(block, sizeof(BlockHeader)));
    events_ = Take(block, seal.length);
  }
  return TakeEvent(events_, cache_);
}

}  // namespace tutti::core::replay
