#include "coll/ml/run/fragment.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "coll/ml/collectives.h"
#include "coll/ml/run/descriptor.h"

namespace tutti::core {

void FragmentSend::Finish(const absl::Status& status) {
  fragment->collectives_.sends_.Return(*this);
  fragment->Detach(*this, status);
}

[[gnu::hot, gnu::flatten]] void FragmentReceive::Finish(const absl::Status& status) {
  if (message_bytes != data.size() && status.ok()) [[unlikely]] {
    fragment->ReportSizes(peer, message_bytes, data.size());
  }
  fragment->collectives_.receives_.Return(*this);
  fragment->Detach(*this, status);
}

Fragment::Fragment(Collectives& collectives, Descriptor& descriptor)
    : collectives_(collectives),
      messenger_(collectives.messenger_),
      scheduler_(messenger_.scheduler()),
      tracer_(collectives.tracer_),
      descriptor_(&descriptor) {}

// The first message to a rank of this host publishes the bytes, and the others refer to them too.
[[gnu::noinline]] void Fragment::FanOut(Step& step, int peer, const Convertor& data) {
  Convertor source = data;
  if (descriptor_->choice().route != Route::kSingleCopy && messenger_.SharesMemoryWith(peer)) {
    if (fan_out_.data() == nullptr) {
      fan_out_ = Publish(data.size());
      if (fan_out_.data() != nullptr) data.Pack(0, {fan_out_.data(), data.size()});
    }
    if (fan_out_.data() != nullptr) source = {fan_out_.data(), data.size()};
  }
  if (!messenger_.TrySend(peer, match_key_, source)) StartSend(step, peer, source, Flow::kFanOut);
}

[[gnu::hot]] void Fragment::StartSend(Step& step, int peer, const Convertor& data, Flow flow) {
  FragmentSend& send = collectives_.sends_.Take();
  send.peer = peer;
  send.match_key = match_key_;
  send.data = data;
  send.one_way = flow == Flow::kOneWay;
  send.is_operand = flow != Flow::kResults && descriptor_->combiner() != nullptr;
  send.route = descriptor_->choice().route;
  Attach(send, step);
  messenger_.Send(send);
}

// Takes a small message straight from the transport. If the step already waits for something else,
// polling here would only delay that.
template <class Use>
bool Fragment::TryReceive(const Step& step, int peer, size_t bytes, const Use& use) {
  return step.met() && messenger_.TryReceive(peer, match_key_, bytes, polls_, use);
}

inline FragmentReceive& Fragment::NewReceive(Step& step, int peer, const Convertor& data) {
  FragmentReceive& receive = collectives_.receives_.Take();
  receive.peer = peer;
  receive.match_key = match_key_;
  receive.data = data;
  receive.in_place = nullptr;
  Attach(receive, step);
  return receive;
}

[[gnu::hot, gnu::flatten]] void Fragment::Receive(Step& step, int peer, const Convertor& data) {
  ++transfers_started_;
  const auto unpack = [&](const std::byte* theirs) { data.Unpack(0, {theirs, data.size()}); };
  if (!TryReceive(step, peer, data.size(), unpack)) StartReceive(step, peer, data);
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void Fragment::StartReceive(Step& step, int peer,
                                                                      const Convertor& data) {
  FragmentReceive& receive = NewReceive(step, peer, data);
  receive.combiner = nullptr;
  messenger_.Receive(receive);
}

void Fragment::ReceiveInPlace(Step& step, int peer, size_t bytes, ReceivedBytes& message) {
  ++transfers_started_;
  message.messenger_ = &messenger_;
  message.peer_ = peer;
  message.copy_ = Scratch(bytes);
  FragmentReceive& receive = NewReceive(step, peer, {message.copy_.data(), bytes});
  receive.combiner = nullptr;
  receive.in_place = &message.reference_;
  messenger_.Receive(receive);
}

[[gnu::hot, gnu::flatten]] void Fragment::ReceiveAndCombine(Step& step, int peer,
                                                            const std::byte* mine, Side side,
                                                            std::byte* out, size_t bytes) {
  if (bytes == 0) return Receive(step, peer, {});
  const Combiner* combiner = descriptor_->combiner();
  const auto combine = [&](const std::byte* theirs) {
    ++transfers_started_;
    (*combiner)(side == Side::kLeft ? mine : theirs, side == Side::kLeft ? theirs : mine, out,
                bytes);
  };
  if (combiner != nullptr && TryReceive(step, peer, bytes, combine)) return;
  StartReceiveAndCombine(step, peer, mine, side, out, bytes);
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void Fragment::StartReceiveAndCombine(
    Step& step, int peer, const std::byte* mine, Side side, std::byte* out, size_t bytes) {
  const size_t unit = descriptor_->unit_bytes();
  if (descriptor_->combiner() == nullptr || (unit & (unit - 1)) != 0 || unit > kCutAlignment) {
    return step.Include(ReceiveThenCombine(peer, mine, side, out, bytes));
  }
  ++transfers_started_;
  FragmentReceive& receive = NewReceive(step, peer, {out, bytes});
  receive.combiner = descriptor_->combiner();
  receive.operand = mine;
  receive.operand_first = side == Side::kLeft;
  messenger_.Receive(receive);
}

[[gnu::noinline]] Task Fragment::ReceiveThenCombine(int peer, const std::byte* mine, Side side,
                                                    std::byte* out, size_t bytes) {
  const PooledBytes theirs = Scratch(bytes);
  Step step(scheduler_);
  Receive(step, peer, {theirs.data(), bytes});
  co_await step;
  const std::byte* left = side == Side::kLeft ? mine : theirs.data();
  const std::byte* right = side == Side::kLeft ? theirs.data() : mine;
  co_await Combine(left, right, out, bytes);
}

Task Fragment::Combine(const std::byte* left, const std::byte* right, std::byte* out,
                       size_t bytes) {
  // After an error the operands may be anything, which the user's code should not see.
  if (bytes == 0 || !descriptor_->status().ok()) return {};
  if (descriptor_->combiner() == nullptr) return CombineByUser(left, right, out, bytes);
  (*descriptor_->combiner())(left, right, out, bytes);
  return {};
}

[[gnu::noinline]] Task Fragment::CombineByUser(const std::byte* left, const std::byte* right,
                                               std::byte* out, size_t bytes) {
  const Operation& operation = *descriptor_->call().operation;
  const Datatype& type = *descriptor_->call().receive.type;
  const PooledBytes scratch = Scratch(operation.UserScratchBytes(type, bytes));
  auto apply = [&] { operation.ApplyUser(type, left, right, out, bytes, scratch.data()); };
  co_await OnApplicationThread(apply);
}

[[gnu::noinline]] Task Fragment::CopyLater(Convertor source, Convertor destination) {
  co_await Defer();
  destination.CopyFrom(source);
}

inline void Fragment::Attach(Dependency& dependency, Step& step) {
  dependency.fragment = this;
  dependency.step = &step;
  dependencies_.PushBack(dependency);
  step.Expect();
}

inline void Fragment::Detach(Dependency& dependency, const absl::Status& status) {
  dependency.Unlink();
  dependency.step->OnDone();
  descriptor_->RecordError(status);
}

[[gnu::cold, gnu::noinline]] void Fragment::ReportSizes(int peer, size_t sent, size_t expected) {
  descriptor_->RecordError(Error(
      Fault::kTruncated,
      absl::StrCat(descriptor_->call().name, ": rank ", peer, " sent ", sent, " bytes where ",
                   expected,
                   " were expected; the ranks differ in their counts or types, or in their calls, "
                   "as when one skips a call (--check or TUTTI_CHECK=on says which)")));
}

}  // namespace tutti::core
