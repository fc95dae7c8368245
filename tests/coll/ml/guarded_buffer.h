// One buffer of a call, beside an image of what every byte in and around it should hold.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "coll/ml/call/call.h"
#include "tests/coll/ml/type_model.h"
#include "transport/shm/shared_heap.h"

namespace tutti::test {

class GuardedBuffer {
 public:
  struct Part {
    std::shared_ptr<const TypeModel> model;
    size_t count;
  };

  enum class Arrangement : bool {
    kEndToEnd,  // The parts share one type.
    kApart,     // In reverse order, with guard bytes between them.
  };

  GuardedBuffer() = default;  // An argument that the call ignores.
  // In `heap`, unless that is null.
  GuardedBuffer(std::vector<Part> parts, Arrangement arrangement, core::SharedHeap* heap);

  size_t parts() const { return parts_.size(); }
  const core::Buffer& buffer() const { return buffer_; }
  std::span<const core::Datatype::Block> blocks() const { return blocks_; }

  // Sets every byte to the guard value.
  void Clear();
  // The part holds `packed` now, and should keep it.
  void Fill(size_t part, const Bytes& packed);
  // The part should come to hold `packed`, which may be as many items from there on as fit.
  void Expect(size_t part, const Bytes& packed);
  // Whatever the part's data are now is right.
  void Accept(size_t part);

  // Empty if the memory equals the image.
  std::string Difference() const;

 private:
  std::byte* OriginOf(size_t part, const std::byte* start) const;

  std::vector<Part> parts_;
  std::vector<core::Datatype::Block> blocks_;
  core::Buffer buffer_;
  ptrdiff_t origin_ = 0;  // From the start of the memory.
  std::unique_ptr<std::byte, std::function<void(std::byte*)>> memory_;
  Bytes image_;
};

}  // namespace tutti::test
