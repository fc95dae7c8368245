// The code and data that a program's next wait and start calls will touch.
//
// While the program is away, other work pushes them out of the caches. The calls then meet one miss
// after another, and take several times longer. So the background thread fetches them back just
// before the program is due. A prefetch cannot fault or race, so a range may outlive its object.
#pragma once

#include <array>
#include <cstddef>
#include <span>

// An attribute for the functions on that way. GCC ignores it on a template, and refuses it on an
// inline function.
#define TUTTI_KEPT_WARM gnu::section("tutti_kept_warm")

namespace tutti::core {

class Footprint {
 public:
  // What does not fit is left out, so that a fetch takes little of the program's cache.
  static constexpr size_t kMostRanges = 64;
  static constexpr size_t kMostBytes = 48 << 10;

  void AddRange(const void* start, size_t bytes);
  template <class T>
  void Add(const T& object) {
    AddRange(&object, sizeof object);
  }
  void AddCodeKeptWarm();

  std::span<const std::span<const std::byte>> ranges() const { return {ranges_.data(), count_}; }

  void Fetch() const;

 private:
  std::array<std::span<const std::byte>, kMostRanges> ranges_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tutti::core
