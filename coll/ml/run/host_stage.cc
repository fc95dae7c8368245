#include "coll/ml/run/host_stage.h"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "coll/ml/collectives.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// Covers cost a waiter some 15 ns for each missing post, so they come only after a far longer wait.
constexpr unsigned kPollsBeforeCovers = 256;
constexpr Duration kStallBeforeCovers = 8us;
// A smaller piece never waits for its readers, as on any MPI.
constexpr size_t kMaxEagerBytes = 8 << 10;
// A smaller call is posted as it starts, in less time than waking a progress thread would take.
constexpr size_t kMaxPostedAtStart = 128 << 10;
// If each rank swept when it ran short, one or another of a full host would hold up every call.
constexpr uint64_t kCallsBetweenSweeps = 32;
// Taking a line back from a distant reader costs more than sending it through memory. Below this,
// the fence that must follow costs more still.
constexpr size_t kMinStreamedBytes = kPassBytes;

}  // namespace

void Cover::Finish(const absl::Status& /*status*/) { Dependency::Unlink(); }

HostStage::HostStage(Fragment& fragment, HostStages& all)
    : fragment_(fragment),
      all_(all),
      messenger_(all.messenger_),
      scheduler_(messenger_.scheduler()),
      sends_(scheduler_),
      crossing_(scheduler_) {}

const HostGrid& HostStage::grid() const { return fragment_.descriptor().grid(); }

// Entering and leaving.

// The queue also keeps bulk copies out of the start call.
[[gnu::hot, gnu::flatten]] bool HostStage::TryEnterAtOnce() {
  const Descriptor& descriptor = fragment_.descriptor();
  const PieceId id = descriptor.IdOf(fragment_.piece().index);
  tag_ = id.tag;
  index_ = id.index;
  signature_ = descriptor.signature();
  const Turn& turn = descriptor.turn();
  const bool is_short = bytes_ <= kMaxPostedAtStart && descriptor.in_one_piece();
  return (is_short || bytes_ <= kMaxEagerBytes) && turn.waiting.empty() &&
         &descriptor.context().gate.line.front() == &turn && TryEnter();
}

// Room that an earlier piece of the context holds will come free. Any other might not, whatever
// this rank does, so then the piece goes by messages. Nor might a slot: a root that has refused a
// call never reads its posts.
bool HostStage::TryEnter() {
  const Descriptor& descriptor = fragment_.descriptor();
  CollectiveContext& context = descriptor.context();
  if (context.gate.running == Gate::kMaxRunning) return false;
  if (Board* board = messenger_.board(); room_ != 0 && board != nullptr) {
    lease_ = board->Lease(context.id(), index_, room_);
    if (lease_ == Board::kNoLease && bytes_ > kMaxEagerBytes &&
        board->LacksBlocksOf(context.id(), index_) && !failed())
      return false;
  }
  ++context.gate.running;
  if (fragment_.piece().is_last) descriptor.turn().Unlink();
  return true;
}

void HostStage::QueueUp(std::coroutine_handle<> waiter) {
  coroutine = waiter;
  const Descriptor& descriptor = fragment_.descriptor();
  descriptor.turn().waiting.PushBack(*this);
  Gate& gate = descriptor.context().gate;
  if (gate.waiting++ == 0) all_.closed_gates_.PushBack(gate);
}

[[gnu::hot, gnu::flatten]] void HostStage::Leave() {
  const Descriptor& descriptor = fragment_.descriptor();
  --descriptor.context().gate.running;
  for (const Board::Reading& reading :
       std::span(readings_).first(std::exchange(reading_count_, 0))) {
    reading.Release();
    scheduler_.WakeIfAsleep(reading.writer());  // It may be waiting for room.
  }
  scratch_.clear();
  small_scratch_used_ = steps_ = 0;
  home_ = nullptr;
  if (lease_ == Board::kNoLease) return;
  Board& board = *messenger_.board();
  if (descriptor.sequence() % kCallsBetweenSweeps == kCallsBetweenSweeps - 1) board.Sweep();
  board.Close(std::exchange(lease_, Board::kNoLease), std::exchange(readers_, 0));
  // The next call is likely to be like this one, and nobody polls its slots yet.
  const size_t next = descriptor.context().IdOf(descriptor.context().sequence, 0).index;
  for (unsigned steps = std::exchange(steps_posted_, 0); steps != 0; steps &= steps - 1)
    PrefetchForWriting(&board.own_slot(Board::SlotNumber(std::countr_zero(steps), next)));
}

std::byte* HostStage::Scratch(size_t bytes) {
  if (bytes > small_scratch_.size() - small_scratch_used_)
    return scratch_.emplace_back(fragment_.Scratch(bytes)).data();
  std::byte* start = small_scratch_.data() + small_scratch_used_;
  small_scratch_used_ += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  return start;
}

// Posting.

inline void HostStage::BeginPass(const Pass& pass) {
  pass_ = &pass;
  landing_ = nullptr;
  fragment_.EnterLevel(pass.scope);
  if (fragment_.tracer_ != nullptr) fragment_.tracer_->OnPass(fragment_, pass);
  if (reading_count_ + pass.sources.size() > readings_.size()) [[unlikely]] {
    readings_.resize(reading_count_ + pass.sources.size());
    collected_.resize(readings_.size());
  }
}

[[gnu::hot, gnu::flatten]] void HostStage::Post(const Pass& pass) {
  BeginPass(pass);
  const size_t bytes = pass.posted.size();
  if (bytes == 0) return LayOutHeld();
  if (lease_ == Board::kNoLease || failed()) return PostByMessages();
  Board& board = *messenger_.board();
  Board::Slot& slot = board.own_slot(Board::SlotNumber(pass.step, index_));
  std::byte* post = bytes <= slot.beside_flag.size() ? slot.beside_flag.data()
                                                     : board.Allocate(lease_, bytes, pass.distant);
  if (post == nullptr) return PostByMessages();
  if (bytes < kMinBulkBytes && view_ == nullptr) {
    CopyBytes(post, held(pass.posted.first), bytes);
  } else {
    CopyHeld(post,
             pass.distant && bytes >= kMinStreamedBytes ? Stores::kStreaming : Stores::kCached);
  }
  slot.Publish(
      tag_, {static_cast<uint64_t>(lease_),
             (post - reinterpret_cast<std::byte*>(&slot)) / Board::Slot::kUnit, bytes, signature_});
  steps_posted_ |= 1U << pass.step;
  readers_ += pass.readers.size();
  for (const Pass::Reader& reader : pass.readers) scheduler_.WakeIfAsleep(*reader.presence);
}

// What only this rank reads is left out, if it can read that where it lies.
[[gnu::noinline]] void HostStage::CopyHeld(std::byte* to, Stores stores) {
  const Extent all = pass_->posted;
  if (view_ != nullptr) {
    view_->Pack(all, to, stores);
    Hold(to, all.first);
  } else {
    const Extent kept = pass_->kept.empty() ? Extent{all.end, all.end} : pass_->kept;
    const PackedView view({held(all.first), all.size()}, all.first);
    view.Pack({all.first, kept.first}, to, stores);
    view.Pack({kept.end, all.end}, to + (kept.end - all.first), stores);
  }
  if (stores == Stores::kStreaming) FlushStreams();
}

[[gnu::noinline]] void HostStage::PostByMessages() {
  const Extent all = pass_->posted;
  std::byte* copy = Scratch(all.size());
  CopyHeld(copy, Stores::kCached);
  for (const auto& [presence, rank, most] : pass_->readers) {
    const Extent part = Overlap(most, all);
    fragment_.StartSend(sends_, rank, {copy + (part.first - all.first), part.size()},
                        Flow::kBothWays, fragment_.KeyOfStep(pass_->step));
  }
}

inline void HostStage::LayOutHeld() {
  if (view_ == nullptr) return;
  std::byte* copy = Scratch(viewed_.size());
  if (!viewed_.empty()) view_->Pack(viewed_, copy, Stores::kCached);
  Hold(copy, viewed_.first);
}

[[gnu::hot]] Step& HostStage::Cross(const Pass& pass) {
  BeginPass(pass);
  LayOutHeld();
  for (const auto& [presence, rank, part] : pass.readers)
    fragment_.Send(crossing_, rank, {held(part.first), part.size()}, Flow::kBothWays);
  if (pass.lands_in_result) landing_ = PlaceFor(pass.result);
  for (size_t i = 0; const Pass::Source& source : pass.sources) {
    if (source.is_own) {
      collected_[i++] = held(source.skipped_bytes);
      continue;
    }
    std::byte* place = landing_ != nullptr ? landing_ + (source.place.first - pass.result.first)
                                           : Scratch(source.place.size());
    collected_[i++] = place;
    fragment_.Receive(crossing_, source.rank, {place, source.place.size()});
  }
  return crossing_;
}

// Collecting.

// No branch between the loads, so that their misses overlap.
inline bool HostStage::HaveAllCome() const {
  uint64_t missing = 0;
  for (const Board::Slot* slots : pass_->flags)
    missing |= slots[index_].tag.load(std::memory_order_acquire) ^ tag_;
  return missing == 0;
}

// A blocking call polls here for a moment, which spares it the way through the scheduler.
[[gnu::hot]] bool HostStage::TryCollect() {
  // The others post at about the same time, and a poll that comes too early takes their lines away.
  if (pass_->distant && !pass_->flags.empty()) RelaxProcessor();
  for (unsigned polls = fragment_.polls_; !HaveAllCome(); RelaxProcessor()) {
    if (--polls == 0 || all_.expects_messages_) return false;
  }
  OpenAll();
  return true;
}

[[gnu::hot]] void HostStage::Suspend(std::coroutine_handle<> waiter) {
  coroutine = waiter;
  polls_left_ = all_.expects_messages_ || messenger_.board() == nullptr ? 0 : kPollsBeforeCovers;
  all_.collecting_.PushBack(*this);
}

inline bool HostStage::Poll() {
  if (polls_left_ == 0) return PollWithCovers();
  --polls_left_;
  if (!HaveAllCome()) return false;
  OpenAll();
  return true;
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void HostStage::OpenAll() {
  const std::byte** collected = collected_.data();
  for (const Pass::Source& source : pass_->sources) *collected++ = Open(source);
}

inline const std::byte* HostStage::Open(const Pass::Source& source) {
  if (source.is_own) return held(source.skipped_bytes);
  const Board::Slot& slot = source.slots[index_];
  const Board::Slot::Header header = slot.header.load(std::memory_order_relaxed);
  const bool has_size = source.post_bytes != Pass::kAnySize.size();
  if (header.signature != signature_ || (header.bytes != source.post_bytes && has_size))
      [[unlikely]] {
    return Refuse(source, header.bytes, source.post_bytes);
  }
  readings_[reading_count_++] = {*source.peer, static_cast<unsigned>(header.lease)};
  const std::byte* data = slot.DataOf(header) + source.skipped_bytes;
  if (pass_->prefetched_bytes == 0) return data;
  const size_t prefetched = std::min(source.place.size(), pass_->prefetched_bytes);
  const size_t first = pass_->first_prefetched;
  for (size_t at = first; at < prefetched; at += kCacheLine) __builtin_prefetch(data + at);
  for (size_t at = 0; at < first; at += kCacheLine) __builtin_prefetch(data + at);
  return data;
}

[[gnu::noinline]] bool HostStage::PollWithCovers() {
  const std::span sources = pass_->sources;
  const bool is_first = covers_.empty();
  covers_.resize(sources.size());
  HaveAllCome();  // For the overlap of its misses.
  bool all_have_come = true;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Pass::Source& source = sources[i];
    Cover*& cover = covers_[i];
    if (cover == nullptr && !is_first) continue;
    const bool is_posted =
        source.is_own || source.slots[index_].tag.load(std::memory_order_acquire) == tag_;
    if (cover == nullptr && !is_posted) {
      cover = &all_.covers_.Take();
      fragment_.PostCover(*cover, source.rank, pass_->step);
    }
    if (cover != nullptr && !cover->Dependency::linked()) {
      collected_[i] = TakeMessage(source, *cover);
    } else if (is_posted && (cover == nullptr || messenger_.Withdraw(*cover))) {
      if (cover != nullptr) cover->Dependency::Unlink();
      if (!source.is_own) all_.expects_messages_ = false;
      collected_[i] = Open(source);
    } else {
      all_have_come = false;
      continue;
    }
    if (cover != nullptr) all_.covers_.Return(*std::exchange(cover, nullptr));
  }
  if (all_have_come) covers_.clear();
  return all_have_come;
}

const std::byte* HostStage::TakeMessage(const Pass::Source& source, Cover& cover) {
  all_.expects_messages_ = true;
  const std::byte* data = scratch_.emplace_back(std::move(cover.bytes)).data();
  const bool fits =
      source.post_bytes == Pass::kAnySize.size() || cover.message_bytes == source.place.size();
  if (!failed() && fits && cover.match_key.signature() == signature_) return data;
  return Refuse(source, cover.message_bytes, source.place.size());
}

// The job fails, and the piece goes on to its end with any bytes.
[[gnu::cold, gnu::noinline]] const std::byte* HostStage::Refuse(const Pass::Source& source,
                                                                size_t sent, size_t expected) {
  const bool has_size = source.post_bytes != Pass::kAnySize.size();
  fragment_.FailMismatched(source.rank, sent, has_size ? expected : sent);
  return Scratch(has_size ? source.place.size() : 0);
}

// Assembling.

[[gnu::hot]] void HostStage::AssembleAndHold() {
  const Pass& pass = *pass_;
  if (pass.sources.size() == 1) return Hold(collected_.front(), pass.result.first);
  if (pass.sources.empty()) return;
  std::byte* place = landing_ != nullptr ? landing_ : PlaceFor(pass.result);
  pass.lines != 0 ? Interleave(place)
                  : AssembleIn(PackedView({place, pass.result.size()}, pass.result.first));
  Hold(place, pass.result.first);
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void HostStage::AssembleIn(const PackedView& output) {
  const Combiner* combiner = fragment_.descriptor().combiner();
  for (const Pass::Part& part : pass_->parts) {
    // A barrier's operands are all alike.
    if (part.operands == 1 || combiner == nullptr) {
      output.Unpack(part.place, collected_[part.source] + part.skipped_bytes);
      continue;
    }
    std::byte* place = output.AddressOf(part.place.first);
    std::byte* result = place != nullptr ? place : Scratch(part.place.size());
    (*combiner)({&collected_[part.source], part.operands}, result, part.place.size());
    if (place == nullptr) output.Unpack(part.place, result);
  }
}

Task HostStage::CombineByUser() {
  for (const Pass::Part& part : pass_->parts) {
    if (part.operands == 1) continue;
    std::byte* result = Scratch(part.place.size());
    co_await fragment_.Combine({&collected_[part.source], part.operands}, result,
                               part.place.size());
    collected_[part.source] = result;
  }
}

void HostStage::Interleave(std::byte* table) const {
  const size_t lines = pass_->lines;
  const size_t line_bytes = pass_->result.size() / lines;
  for (size_t i = 0; i < pass_->sources.size(); ++i) {
    const size_t bytes = pass_->sources[i].place.size() / lines;
    const std::byte* from = collected_[i];
    for (size_t line = 0; line < lines; ++line)
      CopyBytes(table + line * line_bytes, from + line * bytes, bytes);
    table += bytes;
  }
}

// All pieces together.

[[gnu::hot, gnu::flatten]] bool HostStages::Poll() {
  bool moved = false;
  for (HostStage& stage : collecting_) {
    if (!stage.Poll()) continue;
    stage.ListNode<HostStage>::Unlink();
    messenger_.scheduler().MakeReady(stage);
    moved = true;
  }
  for (Gate& gate : closed_gates_) moved |= Admit(gate);
  return moved;
}

[[gnu::noinline]] bool HostStages::Admit(Gate& gate) {
  const int before = gate.waiting;
  while (gate.waiting != 0) {
    auto& waiting = gate.line.front().waiting;
    if (waiting.empty() || !waiting.front().TryEnter()) break;
    messenger_.scheduler().MakeReady(waiting.PopFront());
    --gate.waiting;
  }
  if (gate.waiting == 0) gate.Unlink();
  return gate.waiting != before;
}

// Says whether any piece had no covers yet.
bool HostStages::CoverAll() {
  bool any = false;
  for (HostStage& stage : collecting_) any |= std::exchange(stage.polls_left_, 0) != 0;
  return any;
}

void HostStages::OnStall(Duration stalled) {
  if (stalled < kStallBeforeCovers) return;
  CoverAll();
  if (messenger_.board() == nullptr) return;
  // Readers that are away hold the room that a piece waits for.
  for (Gate& gate : closed_gates_) {
    if (gate.running != 0 || gate.line.front().waiting.empty()) continue;
    for (const Board::Peer& peer : gate.line.front().waiting.front().grid().members())
      messenger_.scheduler().WakeProgressThreadIfAway(*peer.presence, stalled);
  }
}

std::optional<int> HostStages::Arm() {
  if (CoverAll()) return std::nullopt;
  return -1;
}

}  // namespace tutti::core
