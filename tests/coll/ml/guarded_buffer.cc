#include "tests/coll/ml/guarded_buffer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_format.h"

namespace tutti::test {
namespace {

constexpr ptrdiff_t kGuardBytes = 80;
constexpr std::byte kGuard{0xa5};

}  // namespace

GuardedBuffer::GuardedBuffer(std::vector<Part> parts, Arrangement arrangement,
                             core::SharedHeap* heap)
    : parts_(std::move(parts)) {
  ptrdiff_t end = kGuardBytes;
  size_t items = 0;
  for (const auto& [model, count] : parts_) {
    blocks_.push_back({static_cast<ptrdiff_t>(items) * model->extent(), count, &model->type()});
    items += count;
  }
  if (arrangement == Arrangement::kEndToEnd) {
    origin_ = end - parts_[0].model->Lowest(items);
    end = origin_ + parts_[0].model->Highest(items) + kGuardBytes;
  } else {
    for (size_t part = parts_.size(); part-- > 0;) {
      const auto& [model, count] = parts_[part];
      blocks_[part].displacement = (end + 15) / 16 * 16 - model->Lowest(count);
      end = blocks_[part].displacement + model->Highest(count) + kGuardBytes;
    }
  }
  image_.resize(end);
  if (void* shared = heap != nullptr ? heap->Allocate(end, alignof(std::max_align_t)) : nullptr) {
    memory_ = {static_cast<std::byte*>(shared), [heap](std::byte* block) { heap->Free(block); }};
  } else {
    memory_ = {new std::byte[end], std::default_delete<std::byte[]>()};
  }
  buffer_ = {.base = core::Convertor::Displace(memory_.get(), origin_),
             .count = parts_[0].count,
             .type = blocks_[0].type};
  if (arrangement == Arrangement::kApart) buffer_.blocks = blocks_;
  Clear();
}

std::byte* GuardedBuffer::OriginOf(size_t part, const std::byte* start) const {
  return core::Convertor::Displace(start, origin_ + blocks_[part].displacement);
}

void GuardedBuffer::Clear() {
  if (image_.empty()) return;
  std::memset(image_.data(), static_cast<int>(kGuard), image_.size());
  std::memset(memory_.get(), static_cast<int>(kGuard), image_.size());
}

void GuardedBuffer::Fill(size_t part, const Bytes& packed) {
  parts_[part].model->Write(packed, OriginOf(part, memory_.get()), parts_[part].count);
  Expect(part, packed);
}

void GuardedBuffer::Expect(size_t part, const Bytes& packed) {
  if (packed.empty()) return;
  const TypeModel& model = *parts_[part].model;
  model.Write(packed, OriginOf(part, image_.data()), packed.size() / model.type().size());
}

void GuardedBuffer::Accept(size_t part) {
  Expect(part, parts_[part].model->Read(OriginOf(part, memory_.get()), parts_[part].count));
}

std::string GuardedBuffer::Difference() const {
  if (image_.empty() || std::memcmp(image_.data(), memory_.get(), image_.size()) == 0) return "";
  const auto [wanted, found] = std::mismatch(image_.begin(), image_.end(), memory_.get());
  size_t wrong = 0;
  for (size_t i = 0; i < image_.size(); ++i) wrong += image_[i] != memory_.get()[i] ? 1 : 0;
  return absl::StrFormat(
      "%d of %d bytes differ; byte %d after the guard is %02x, not %02x (guard: %02x)", wrong,
      image_.size(), wanted - image_.begin() - kGuardBytes, static_cast<int>(*found),
      static_cast<int>(*wanted), static_cast<int>(kGuard));
}

}  // namespace tutti::test
