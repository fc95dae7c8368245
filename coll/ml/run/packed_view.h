// A piece's bytes in the order in which they travel, and where they lie in the program's buffer.
#pragma once

#include "base/block_pool.h"
#include "coll/ml/call/call.h"
#include "coll/ml/plan/distribution.h"

namespace tutti::core {

class Fragment;

class PackedView {
 public:
  PackedView() = default;
  PackedView(const Convertor& window, size_t first) : window_(window), first_(first) {}

  // An empty view takes one of these two.
  void Show(const Convertor& window) { window_ = window; }
  // The fragment's windows on all ranks' blocks, in the order of their positions. `buffer` must
  // last.
  void ShowBlocks(const Fragment& fragment, const Buffer& buffer);
  // Which of the piece's bytes is the view's first.
  void StartAt(size_t first) { first_ = first; }

  const Convertor& window() const { return window_; }
  // Empty unless the blocks differ.
  std::span<const size_t> block_starts() const {
    return {reinterpret_cast<const size_t*>(table_.data()), table_.size() / sizeof(size_t)};
  }
  Offsets blocks() const;

  // Null unless the bytes lie end to end.
  std::byte* AddressOf(size_t offset) const {
    return is_contiguous() ? window_.data() + (offset - first_) : nullptr;
  }

  void Pack(Extent part, std::byte* to, Stores stores) const {
    if (buffer_ != nullptr) return PackBlocks(part, to, stores);
    PackWindow(window_.Slice(part.first - first_, part.size()), to, stores);
  }
  void Unpack(Extent part, const std::byte* from) const {
    if (buffer_ != nullptr) return UnpackBlocks(part, from);
    if (AddressOf(part.first) != from) window_.Unpack(part.first - first_, {from, part.size()});
  }

 private:
  static void PackWindow(const Convertor& window, std::byte* to, Stores stores) {
    if (stores == Stores::kStreaming && window.contiguous())
      return StreamBytes(to, window.data(), window.size());
    window.Pack(0, {to, window.size()});
  }
  bool is_contiguous() const { return buffer_ == nullptr && window_.contiguous(); }
  template <class Function>
  void ForEachWindow(Extent part, const Function& function) const;
  void PackBlocks(Extent part, std::byte* to, Stores stores) const;
  void UnpackBlocks(Extent part, const std::byte* from) const;

  Convertor window_;
  size_t first_ = 0;
  // Only where no single window covers the blocks.
  const Buffer* buffer_ = nullptr;
  const Fragment* fragment_ = nullptr;
  PooledBytes table_;
};

}  // namespace tutti::core
