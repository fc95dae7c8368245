#include "coll/ml/run/packed_view.h"

#include "coll/ml/run/descriptor.h"

namespace tutti::core {

[[gnu::hot]] void PackedView::ShowBlocks(const Fragment& fragment, const Buffer& buffer) {
  const RankMap& map = fragment.descriptor().map();
  const size_t ranks = map.rank_at.size();
  fragment_ = &fragment;
  if (buffer.blocks.empty() && map.in_rank_order && buffer.Bytes() == fragment.piece().bytes)
    return Show({buffer.base, ranks * buffer.count, *buffer.type});
  buffer_ = &buffer;
  if (buffer.blocks.empty()) return;
  table_ = fragment.Scratch((ranks + 1) * sizeof(size_t));
  auto* table = reinterpret_cast<size_t*>(table_.data());
  const Piece& piece = fragment.piece();
  // Programs mostly lay unequal blocks end to end too.
  const Datatype::Block& first = buffer.blocks.front();
  bool is_dense = map.in_rank_order && piece.bytes == fragment.descriptor().size().length &&
                  first.type->IsContiguous(2);
  table[0] = 0;
  for (int at = 0; at < map.rank_at.size(); ++at) {
    const Datatype::Block& block = buffer.blocks[map.RankAt(at)];
    const size_t bytes = block.count * block.type->size();
    is_dense &=
        bytes == 0 || block.displacement == first.displacement + static_cast<ptrdiff_t>(table[at]);
    table[at + 1] = table[at] + std::min(bytes - std::min(bytes, piece.offset), piece.bytes);
  }
  if (!is_dense) return;
  Show({Convertor::Displace(buffer.base, first.displacement + first.type->true_lower_bound()),
        table[ranks]});
  buffer_ = nullptr;
}

Offsets PackedView::blocks() const {
  return {.step = fragment_->piece().bytes, .table = block_starts().data()};
}

// Calls `function(window, offset within the part)`.
template <class Function>
void PackedView::ForEachWindow(Extent part, const Function& function) const {
  const RankMap& map = fragment_->descriptor().map();
  const size_t offset = fragment_->piece().offset;
  const Offsets starts = blocks();
  const size_t* table = starts.table;
  size_t at = table == nullptr
                  ? part.first / starts.step
                  : std::upper_bound(table, table + map.rank_at.size(), part.first) - table - 1;
  for (size_t done = part.first; done < part.end; ++at) {
    const Extent block = starts.Of(at);
    const size_t bytes = std::min(block.end, part.end) - done;
    if (bytes == 0) continue;
    const Convertor whole = buffer_->Block(map.RankAt(static_cast<int>(at)));
    function(whole.Slice(offset + done - block.first, bytes), done - part.first);
    done += bytes;
  }
}

void PackedView::PackBlocks(Extent part, std::byte* to, Stores stores) const {
  ForEachWindow(part,
                [&](const Convertor& window, size_t at) { PackWindow(window, to + at, stores); });
}

[[gnu::flatten]] void PackedView::UnpackBlocks(Extent part, const std::byte* from) const {
  ForEachWindow(part, [&](const Convertor& window, size_t at) {
    if (window.data() != from + at) window.Unpack(0, {from + at, window.size()});
  });
}

}  // namespace tutti::core
