// A small message's whole way is inlined into ChooseAndStart and Fragment::OnDone, so whatever it
// does not need is marked noinline.
#include "coll/ml/run/descriptor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

#include "coll/ml/collectives.h"

namespace tutti::core {
Descriptor::Descriptor(Collectives& collectives)
    : ScheduledRequest(RequestKind::kCollective, collectives.messenger_.scheduler()),
      collectives_(collectives),
      first_(collectives, *this) {}

[[gnu::hot, gnu::flatten]] void Descriptor::ChooseAndStart(CollectiveContext& context,
                                                           CallForm form) {
  form_ = form;
  Open(form == CallForm::kPersistent ? Persistence::kPersistent : Persistence::kOnce);
  context_ = LocalRef<CollectiveContext>(&context);
  first_.polls_ = form == CallForm::kBlocking ? scheduler().passes_between_pauses() : 1;
  method_ = LocalRef<Method>(&collectives_.MethodFor(context, call_, size_.selected));
  signature_ = Sign();
  combiner_.kernel = call_.operation == nullptr
                         ? nullptr
                         : call_.operation->KernelFor(call_.receive.type->element());
  in_one_piece_ = choice().algorithm->cut == Cut::kNone ||
                  (size_.length != 0 && size_.length <= method_->piece_bytes);
  if (form != CallForm::kPersistent) {
    Activate();
    Launch();
  }
}

uint16_t Descriptor::Sign() const {
  constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  uint64_t hash = static_cast<uint64_t>(call_.collective) << 8 |
                  uint64_t{IsRooted(call_.collective) ? unsigned(call_.root) : 0} << 16;
  if (call_.operation != nullptr) hash |= static_cast<uint64_t>(call_.operation->kind());
  hash *= kMixer;
  if (!has_private_sizes()) hash = ((hash ^ size_.length) * kMixer + size_.selected) * kMixer;
  return hash >> 48;
}

[[gnu::hot, gnu::flatten]] void Descriptor::Launch() {
  assert(scheduler().locked() && running_.empty());
  Begin();
  if (is_empty() && collectives_.inspector_ == nullptr) [[unlikely]] {
    RecordError(collectives_.messenger_.failure());
    return Finish();
  }
  sequence_ = context_->sequence++;
  context_->last_call = call_.name;
  combiner_.mode.reset();
  if (choice().algorithm->in_stages) context_->gate.line.PushBack(turn_);
  scheduler().Attempt([this] {
    if (collectives_.sampler_ != nullptr) sample_ = collectives_.sampler_->OnStart(*this);
    if (call_.in_place && ScattersSums(call_.collective) && team().size() > 1)
      share_ = first_.Scratch(call_.receive.Block(team().rank()).size());
    if (collectives_.tracer_ != nullptr || collectives_.inspector_ != nullptr) [[unlikely]] {
      return LaunchObserved();
    }
    StartFragments();
  });
  if (!pending()) return;
  if (combiner_.kernel != nullptr) combiner_.mode = FloatMode::Current();
  if (sample_ != nullptr && form_ != CallForm::kBlocking) sample_->Leave();
}

[[gnu::noinline]] void Descriptor::LaunchObserved() {
  next_ = {};
  if (collectives_.tracer_ != nullptr) collectives_.tracer_->OnStart(*this);
  if (collectives_.inspector_ == nullptr) return StartFragments();
  InspectFirst().Forget();
}

Task Descriptor::InspectFirst() {
  co_await collectives_.inspector_->Inspect(*this);
  status().ok() ? StartFragments() : Conclude();
}

void Descriptor::StartFragments() {
  running_.PushBack(first_);
  if (!in_one_piece_) return StartPipeline();
  next_.index = 1;
  if (Run(first_, {.bytes = size_.length})) Dismiss(first_);
}

[[gnu::noinline]] void Descriptor::StartPipeline() {
  next_ = {};
  std::array<Fragment*, kMaxPipelineDepth> fragments = {&first_};
  for (size_t i = 1; i < method_->depth; ++i) {
    fragments[i] = &collectives_.fragments_.Take(collectives_, *this);
    fragments[i]->descriptor_ = this;
    running_.PushBack(*fragments[i]);
  }
  for (Fragment* fragment : std::span(fragments).first(method_->depth)) Feed(*fragment);
}

// Pieces follow from the call alone, and start in the same order on every rank. So the earliest
// unfinished one is running everywhere, and can finish.
bool Descriptor::CutNextPiece(Piece& piece) {
  const size_t length = size_.length;
  if (next_.offset >= length || !collectives_.messenger_.failure().ok()) return false;
  const size_t unit = unit_bytes();
  const size_t limit = method_->piece_bytes;
  piece = next_;
  piece.bytes = length - next_.offset;
  if (piece.bytes > limit) piece.bytes = std::max<size_t>(limit / unit, 1) * unit;
  next_.offset += piece.bytes;
  piece.is_last = next_.offset >= length;
  ++next_.index;
  return true;
}

// True if the piece is done already. Otherwise Fragment::OnDone follows.
bool Descriptor::Run(Fragment& fragment, const Piece& piece) {
  fragment.piece_ = piece;
  // The key's last word holds the signature, the low bits of the piece's index, and a step.
  constexpr int kStepBits = std::bit_width(Board::kSteps);
  constexpr int kIndexBits = MatchKey::kSignatureShift - kStepBits;
  fragment.match_key_ = {context_->id() + (piece.index >> kIndexBits), MatchKey::CallOf(sequence_),
                         uint32_t{signature_} << MatchKey::kSignatureShift |
                             static_cast<uint16_t>(piece.index << kStepBits)};
  fragment.scope_ = Scope::kRank;
  fragment.transfers_started_ = 0;
  Task task = choice().algorithm->run(fragment);
  if (task.done()) {
    EndPiece(fragment);
    return true;
  }
  task.Detach(fragment);
  return false;
}

[[gnu::hot, gnu::flatten]] void Fragment::OnDone() {
  descriptor_->EndPiece(*this);
  descriptor_->in_one_piece_ ? descriptor_->Dismiss(*this) : descriptor_->Feed(*this);
}

// Runs pieces on the fragment until one has to wait, or none is left.
[[gnu::noinline]] void Descriptor::Feed(Fragment& fragment) {
  Piece piece;
  while (CutNextPiece(piece)) {
    if (!Run(fragment, piece)) return;
  }
  Dismiss(fragment);
}

void Descriptor::EndPiece(Fragment& fragment) {
  if (choice().algorithm->in_stages) fragment.stage_.Leave();
  if (collectives_.tracer_ != nullptr) collectives_.tracer_->OnEnd(fragment);
}

void Descriptor::Dismiss(Fragment& fragment) {
  assert(fragment.dependencies().empty());
  fragment.Unlink();
  if (&fragment != &first_) collectives_.fragments_.Return(fragment);
  if (running_.empty()) Conclude();
}

void Descriptor::Conclude() {
  if (turn_.linked()) turn_.Unlink();
  RecordError(collectives_.messenger_.failure());
  if (share_.data() != nullptr) MoveShareToFront();
  if (collectives_.tracer_ != nullptr) collectives_.tracer_->OnEnd(*this);
  if (sample_ != nullptr) std::exchange(sample_, nullptr)->End();
  Finish();
}

[[gnu::noinline]] void Descriptor::MoveShareToFront() {
  const PooledBytes share = std::move(share_);
  if (share.size() == 0 || !status().ok()) return;
  const Datatype& type = *call_.receive.type;
  Convertor(call_.receive.base, share.size() / type.size(), type)
      .Unpack(0, {share.data(), share.size()});
}

Convertor Descriptor::ReductionShare() const {
  if (call_.in_place) return {share_.data(), share_.size()};
  const Buffer& shares = call_.receive;
  return {shares.base, shares.blocks.empty() ? shares.count : shares.blocks[team().rank()].count,
          *shares.type};
}

[[gnu::hot]] void Descriptor::Recycle() {
  collectives_.descriptors_.Return(*this);
  kept_.Drop();
  method_ = {};
  context_ = {};
}

}  // namespace tutti::core
