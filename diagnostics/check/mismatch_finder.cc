#include "diagnostics/check/mismatch_finder.h"

#include <bit>
#include <cstring>
#include <map>
#include <utility>

#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

// A rank with more calls than this under way is looked at again when these have ended.
constexpr size_t kMaxCallsLookedAt = 64;

constexpr size_t kMaxRanksTold = 4;

struct Claim {
  uint64_t context;
  uint64_t sequence;
  uint64_t signature;
};

constexpr MatchKey kClaims = {MismatchFinder::kContext};

// Nobody waits for these, so each frees itself.
template <class Direction>
struct ClaimTransfer final : Direction {
  explicit ClaimTransfer(int other) {
    this->peer = other;
    this->match_key = kClaims;
    this->data = {&claim, sizeof claim};
  }
  void Finish(const absl::Status& /*status*/) override { delete this; }

  Claim claim{};
};

template <class Function>
void ForOldestCalls(const Scheduler& scheduler, const Function& function) {
  size_t count = 0;
  for (const ScheduledRequest& request : scheduler.pending()) {
    const Descriptor* call = AsCollective(request);
    if (call != nullptr && (++count > kMaxCallsLookedAt || !function(*call))) return;
  }
}

}  // namespace

MismatchFinder::MismatchFinder(Engine& engine)
    : collectives_(engine.collectives()), messenger_(engine.messenger()) {
  messenger_.scheduler().AddPeriodicTask(*this);
}

MismatchFinder::~MismatchFinder() { messenger_.scheduler().RemovePeriodicTask(*this); }

void MismatchFinder::RunPeriodicTask(Instant /*now*/) {
  const Descriptor* before = std::exchange(oldest_, nullptr);
  ForOldestCalls(messenger_.scheduler(), [&](const Descriptor& call) {
    oldest_ = &call;
    return false;
  });
  const bool is_same = oldest_ != nullptr &&
                       std::exchange(its_run_, oldest_->runs()) == oldest_->runs() &&
                       before == oldest_;
  looks_ = is_same ? looks_ + 1 : 0;
  if (looks_ != 0) messenger_.Sweep();
  absl::Status mismatch = TakeClaims();
  if (looks_ == 0 && mismatch.ok()) return;
  if (looks_ > 1 && std::has_single_bit(looks_)) State(*oldest_);
  mismatch.Update(LookAtMessages());
  ForOldestCalls(messenger_.scheduler(), [&](const Descriptor& call) {
    mismatch.Update(LookAtBoards(call));
    return mismatch.ok();
  });
  if (!mismatch.ok()) messenger_.Fail(mismatch);
}

void MismatchFinder::State(const Descriptor& call) const {
  std::vector<int> awaited;
  for (const Fragment& fragment : call.running_fragments()) {
    for (const Dependency& dependency : fragment.dependencies()) {
      if (awaited.size() < kMaxRanksTold) awaited.push_back(dependency.transfer().peer);
    }
  }
  for (const int peer : awaited) {
    auto* send = new ClaimTransfer<Outgoing>(peer);
    send->claim = {call.context().id(), call.sequence(), call.signature()};
    messenger_.Send(*send);
  }
}

// One about a call that is not under way here says nothing, and will be repeated.
absl::Status MismatchFinder::TakeClaims() const {
  absl::Status mismatch;
  while (const Arrival* arrival = messenger_.Probe(kAnyPeer, kClaims, Match::kExact)) {
    const int peer = arrival->peer;
    Claim claim{};
    if (arrival->payload.size() == sizeof claim && arrival->rendezvous == nullptr)
      std::memcpy(&claim, arrival->payload.data(), sizeof claim);
    messenger_.Receive(*new ClaimTransfer<Incoming>(peer));
    ForOldestCalls(messenger_.scheduler(), [&](const Descriptor& call) {
      if (call.context().id() == claim.context && call.sequence() == claim.sequence &&
          call.signature() != claim.signature)
        mismatch.Update(MismatchError(call.call().name, peer));
      return true;
    });
  }
  return mismatch;
}

absl::Status MismatchFinder::LookAtBoards(const Descriptor& call) const {
  const Board* board = messenger_.board();
  if (board == nullptr) return absl::OkStatus();
  const PieceId first = call.IdOf(0);
  for (const Board::Seat& seat : board->seats()) {
    for (size_t step = 0; step < Board::kSteps; ++step) {
      const std::optional signature =
          board->SignatureAt(seat.rank, Board::SlotNumber(step, first.index), first.tag);
      if (signature && *signature != call.signature())
        return MismatchError(call.call().name, seat.rank);
    }
  }
  return absl::OkStatus();
}

// A message that nothing has asked for is for a later call, or it is a sign.
absl::Status MismatchFinder::LookAtMessages() const {
  std::map<std::pair<uint64_t, uint32_t>, const Descriptor*> pending;
  std::map<uint64_t, const CollectiveContext*> contexts;
  absl::Status mismatch;
  messenger_.ForEachUnexpected([&](const Arrival& arrival) {
    if (contexts.empty()) {
      for (const CollectiveContext& context : collectives_.contexts())
        contexts[context.id()] = &context;
      for (const ScheduledRequest& request : messenger_.scheduler().pending()) {
        if (const Descriptor* call = AsCollective(request))
          pending[{call->context().id(), MatchKey::CallOf(call->sequence())}] = call;
      }
    }
    const MatchKey& key = arrival.match_key;
    const auto context = contexts.find(key.context);
    if (context == contexts.end() || key.CallsAfter(context->second->sequence) >= 0) return;
    const auto call = pending.find({key.context, key.call_or_source});
    if (call == pending.end() || call->second->signature() != key.signature())
      mismatch.Update(MismatchError((call == pending.end() ? oldest_ : call->second)->call().name,
                                    arrival.peer));
  });
  return mismatch;
}

}  // namespace tutti::core
