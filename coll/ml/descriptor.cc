#include "coll/ml/descriptor.h"

#include <algorithm>

#include "coll/ml/collectives.h"

namespace tutti::core {
namespace {

constexpr int kFragmentsInFlight = 4;
constexpr size_t kMostBytesUnconfirmed = 1 << 20;
constexpr size_t kUnexpectedMessageOverhead = 256;

size_t BytesOf(const Datatype::Block& block) { return block.count * block.type->size(); }

// Ranks can run ahead of their peers in these, since data flows one way.
constexpr bool LetsSendersRunAhead(Collective collective) {
  return IsRooted(collective) || collective == Collective::kScan ||
         collective == Collective::kExscan;
}

}  // namespace

Descriptor::Descriptor(Collectives& collectives)
    : ScheduledRequest(RequestKind::kCollective, collectives.messenger_.scheduler()),
      collectives_(collectives),
      first_(collectives) {}

void Descriptor::Prepare(Stream& stream, const Call& call, Persistence persistence) {
  Open(persistence);
  call_ = call;
  stream_ = LocalRef<Stream>(&stream);
  KeepArguments();

  Ordering ordering = Ordering::kAny;
  unit_bytes_ = 1;
  if (Reduces(call.collective)) {
    kernel_ = call.operation->KernelFor(call.receive.type->element());
    unit_bytes_ = std::max<size_t>(call.operation->UnitBytes(*call.receive.type), 1);
    if (!call.operation->commutative()) ordering = Ordering::kRankOrder;
    if (collectives_.reproducible_) ordering = Ordering::kReproducible;
  }
  const Method& method =
      stream.team().Choose(collectives_.tuning_, call.collective, Measure(), ordering);
  choice_ = method.choice;
  ladder_ = method.ladder;
  piece_bytes_ = length_;
  if (length_ > choice_.fragment_bytes && choice_.algorithm->cut != Cut::kNone) {
    piece_bytes_ = std::max(choice_.fragment_bytes / unit_bytes_, size_t{1}) * unit_bytes_;
  }
}

void Descriptor::KeepArguments() {
  kept_operation_ = Ref<Operation>(call_.operation);
  kept_types_[0] = Ref<Datatype>(call_.send.type);
  kept_types_[1] = Ref<Datatype>(call_.receive.type);
  const size_t send_blocks = call_.send.blocks.size();
  if (send_blocks == 0 && call_.receive.blocks.empty()) return;
  kept_blocks_.assign(call_.send.blocks.begin(), call_.send.blocks.end());
  kept_blocks_.insert(kept_blocks_.end(), call_.receive.blocks.begin(), call_.receive.blocks.end());
  call_.send.blocks = std::span(kept_blocks_).first(send_blocks);
  call_.receive.blocks = std::span(kept_blocks_).subspan(send_blocks);
  for (const Datatype::Block& block : kept_blocks_) {
    if (kept_block_types_.empty() || kept_block_types_.back().get() != block.type) {
      kept_block_types_.emplace_back(block.type);
    }
  }
}

// Sets length_, and returns the size to select by: packed bytes that every rank knows alike.
size_t Descriptor::Measure() {
  length_ = 0;
  size_t total = 0;
  for (const Buffer* buffer : {&call_.send, &call_.receive}) {
    if (buffer->blocks.empty() && buffer->type != nullptr) {
      length_ = std::max(length_, buffer->count * buffer->type->size());
    }
  }
  for (const Datatype::Block& block : kept_blocks_) {
    length_ = std::max(length_, BytesOf(block));
    total += BytesOf(block);
  }
  switch (call_.collective) {
    case Collective::kGatherv:
    case Collective::kScatterv:
    case Collective::kAlltoallv:
      return 0;
    case Collective::kAllgatherv:
    case Collective::kReduceScatter:
      return total / team().size();
    default:
      return length_;
  }
}

void Descriptor::Launch() {
  Begin();
  sequence_ = stream_->sequence++;
  stream_->last_call = call_.name;
  synchronous_ = MustConfirm();
  next_ = {};
  if (collectives_.tracer_ != nullptr) collectives_.tracer_->OnStart(*this);
  if (collectives_.inspector_ != nullptr) [[unlikely]] {
    return InspectFirst().Forget();
  }
  StartFragments();
}

// Now and then a call's sends wait for their receives, so that a rank which floods a slow peer gets
// only so far ahead of it, and the peer's memory stays bounded.
bool Descriptor::MustConfirm() {
  if (!LetsSendersRunAhead(call_.collective)) return false;
  size_t& unconfirmed = stream_->bytes_sent_unconfirmed;
  unconfirmed += length_ + kUnexpectedMessageOverhead;
  if (unconfirmed <= kMostBytesUnconfirmed) return false;
  unconfirmed = 0;
  return true;
}

Task Descriptor::InspectFirst() {
  co_await collectives_.inspector_->Inspect(*this);
  status().ok() ? StartFragments() : Conclude();
}

void Descriptor::StartFragments() {
  running_.PushBack(first_);
  if (piece_bytes_ == length_ && choice_.algorithm->cut != Cut::kBlocks) return Feed(first_);
  std::array<Fragment*, kFragmentsInFlight> fragments = {&first_};
  for (int i = 1; i < kFragmentsInFlight; ++i) {
    fragments[i] = &collectives_.fragments_.Take(collectives_);
    running_.PushBack(*fragments[i]);
  }
  for (Fragment* fragment : fragments) Feed(*fragment);
}

// Pieces follow from the call alone, and start in the same order on every rank. So the earliest
// unfinished one is running everywhere, and can finish.
bool Descriptor::CutNextPiece(Piece& piece) {
  size_t length = length_;
  if (choice_.algorithm->cut == Cut::kBlocks) {
    while (next_.block < team().size() &&
           next_.offset >= (length = call_.receive.Block(next_.block).size())) {
      ++next_.block;
      next_.offset = 0;
    }
    if (next_.block == team().size()) return false;
  } else if (next_.offset >= length &&
             (call_.collective != Collective::kBarrier || next_.index != 0)) {
    return false;
  }
  piece = next_;
  piece.bytes = std::min(piece_bytes_, length - next_.offset);
  next_.offset += piece.bytes;
  ++next_.index;
  return collectives_.messenger_.failure().ok();
}

// Runs pieces on the fragment until one has to wait, or none is left.
void Descriptor::Feed(Fragment& fragment) {
  Piece piece;
  while (CutNextPiece(piece)) {
    if (!fragment.Run(*this, piece)) return;
  }
  fragment.Unlink();
  if (&fragment != &first_) collectives_.fragments_.Return(fragment);
  if (running_.empty()) Conclude();
}

void Descriptor::Conclude() {
  if (const absl::Status& failure = collectives_.messenger_.failure(); !failure.ok()) {
    RecordError(failure);
  }
  if (call_.in_place && (call_.collective == Collective::kReduceScatter ||
                         call_.collective == Collective::kReduceScatterBlock)) {
    MoveShareToFront();
  }
  if (collectives_.tracer_ != nullptr) collectives_.tracer_->OnEnd(*this);
  Finish();
}

// In place, a reduce-scatter leaves a rank's share where its input was: the front of the buffer is
// input too, until all fragments are through.
void Descriptor::MoveShareToFront() {
  constexpr size_t kBounceBytes = 64 << 10;
  const Convertor share = call_.receive.Block(team().rank());
  if (share.size() == 0) return;
  const Datatype& type = *call_.receive.type;
  const Convertor front(call_.receive.base, share.size() / type.size(), type);
  const PooledBytes bounce(scheduler().blocks(), kBounceBytes);
  for (size_t position = 0; position < share.size(); position += kBounceBytes) {
    const std::span bytes(bounce.data(), std::min(kBounceBytes, share.size() - position));
    share.Pack(position, bytes);
    front.Unpack(position, bytes);
  }
}

void Descriptor::Recycle() {
  kept_operation_ = {};
  kept_types_ = {};
  kept_blocks_.clear();
  kept_block_types_.clear();
  stream_ = {};
  collectives_.descriptors_.Return(*this);
}

}  // namespace tutti::core
