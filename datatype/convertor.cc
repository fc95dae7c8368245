#include "datatype/convertor.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

namespace tutti::core {
namespace {

// Walks a pattern and moves its bytes to or from a packed stream. The stream's constness gives the
// direction. Every method moves `bytes` packed bytes, beginning `skip` bytes into its subject.
template <class PackedByte>
class Walker {
 public:
  explicit Walker(PackedByte* packed) : packed_(packed) {}

  void Items(const Datatype& type, std::byte* origin, size_t skip, size_t bytes) {
    const Pattern& pattern = type.pattern();
    if (pattern.count == 1) return Units(pattern, type.extent(), origin, skip, bytes);
    ForEachUnit(origin, type.extent(), type.size(), skip, bytes,
                [&](std::byte* item, size_t from, size_t length) {
                  Units(pattern, pattern.stride, item, from, length);
                });
  }

 private:
  static std::byte* Step(std::byte* first, size_t index, ptrdiff_t stride) {
    return Convertor::Displace(first, static_cast<ptrdiff_t>(index) * stride);
  }

  template <class Visitor>
  static void ForEachUnit(std::byte* unit, ptrdiff_t stride, size_t unit_bytes, size_t skip,
                          size_t bytes, Visitor visit) {
    if (skip >= unit_bytes) {
      unit = Step(unit, skip / unit_bytes, stride);
      skip %= unit_bytes;
    }
    for (; bytes != 0; unit = Step(unit, 1, stride), skip = 0) {
      const size_t length = std::min(bytes, unit_bytes - skip);
      visit(unit, skip, length);
      bytes -= length;
    }
  }

  void Units(const Pattern& pattern, ptrdiff_t stride, std::byte* origin, size_t skip,
             size_t bytes) {
    std::byte* first = Convertor::Displace(origin, pattern.offset);
    if (!pattern.sequence) return Runs(first, stride, pattern.unit_bytes, skip, bytes);
    ForEachUnit(first, stride, pattern.unit_bytes, skip, bytes,
                [&](std::byte* unit, size_t from, size_t length) {
                  Parts(*pattern.sequence, unit, from, length);
                });
  }

  void Parts(const Sequence& sequence, std::byte* origin, size_t skip, size_t bytes) {
    auto part = sequence.parts.begin();
    if (skip != 0) {
      part = std::ranges::upper_bound(sequence.parts, skip, {}, &Sequence::Part::position) - 1;
      skip -= part->position;
    }
    for (; bytes != 0; ++part, skip = 0) {
      const size_t length = std::min(bytes, part[1].position - part->position - skip);
      std::byte* first = Convertor::Displace(origin, part->offset);
      if (sequence.shapes.empty()) {
        Move(std::exchange(packed_, packed_ + length), first + skip, length);
      } else {
        const Pattern& shape = sequence.shapes[part - sequence.parts.begin()];
        Units(shape, shape.stride, first, skip, length);
      }
      bytes -= length;
    }
  }

  void Runs(std::byte* run, ptrdiff_t stride, size_t run_bytes, size_t skip, size_t bytes) {
    if (skip != 0) {
      run = Step(run, skip / run_bytes, stride);
      skip %= run_bytes;
      const size_t head = std::min(bytes, run_bytes - skip);
      Move(packed_, run + skip, head);
      packed_ += head;
      bytes -= head;
      run = Step(run, 1, stride);
    }
    // With its length known to the compiler, a short run is one load and one store.
    // clang-format off
    switch (run_bytes) {
      case 1: return WholeRuns(run, stride, 1, bytes);
      case 2: return WholeRuns(run, stride, 2, bytes);
      case 4: return WholeRuns(run, stride, 4, bytes);
      case 8: return WholeRuns(run, stride, 8, bytes);
      case 12: return WholeRuns(run, stride, 12, bytes);
      case 16: return WholeRuns(run, stride, 16, bytes);
      default: return WholeRuns(run, stride, run_bytes, bytes);
    }
    // clang-format on
  }

  [[gnu::always_inline]] void WholeRuns(std::byte* run, ptrdiff_t stride, size_t run_bytes,
                                        size_t bytes) {
    PackedByte* packed = packed_;  // A local, because a store of bytes might alias the member.
    packed_ += bytes;
    for (; bytes >= run_bytes; bytes -= run_bytes, packed += run_bytes) {
      Move(packed, run, run_bytes);
      run = Step(run, 1, stride);
    }
    if (bytes != 0) Move(packed, run, bytes);
  }

  static void Move(PackedByte* packed, std::byte* memory, size_t bytes) {
    if constexpr (std::is_const_v<PackedByte>) {
      CopyBytes(memory, packed, bytes);
    } else {
      CopyBytes(packed, memory, bytes);
    }
  }

  PackedByte* packed_;
};

}  // namespace

void Convertor::PackStrided(size_t position, std::span<std::byte> packed) const {
  Walker(packed.data()).Items(*type_, base_, position, packed.size());
}

void Convertor::UnpackStrided(size_t position, std::span<const std::byte> packed) const {
  Walker(packed.data()).Items(*type_, base_, position, packed.size());
}

void Convertor::CopyFromStrided(const Convertor& source) const {
  if (contiguous()) return source.Pack(0, {data(), source.size()});
  std::array<std::byte, 4096> stage;
  for (size_t position = 0; position < source.size(); position += stage.size()) {
    const std::span piece(stage.data(), std::min(stage.size(), source.size() - position));
    source.Pack(position, piece);
    Unpack(position, piece);
  }
}

}  // namespace tutti::core
