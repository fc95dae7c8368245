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
  if ((message_bytes != data.size() || match_key.signature() != fragment->match_key_.signature()) &&
      status.ok()) [[unlikely]] {
    fragment->Judge(*this);
  }
  fragment->collectives_.receives_.Return(*this);
  fragment->Detach(*this, status);
}

Fragment::Fragment(Collectives& collectives, Descriptor& descriptor)
    : collectives_(collectives),
      messenger_(collectives.messenger_),
      scheduler_(messenger_.scheduler()),
      tracer_(collectives.tracer_),
      descriptor_(&descriptor),
      stage_(*this, collectives.host_stages_) {}

[[gnu::hot]] void Fragment::StartSend(Step& step, int peer, const Convertor& data, Flow flow,
                                      const MatchKey& match_key) {
  FragmentSend& send = collectives_.sends_.Take();
  send.peer = peer;
  send.match_key = match_key;
  send.data = data;
  send.one_way = flow == Flow::kOneWay;
  send.route = descriptor_->choice().route;
  Attach(send, step);
  messenger_.Send(send);
}

inline FragmentReceive& Fragment::NewReceive(Step& step, int peer, const Convertor& data) {
  FragmentReceive& receive = collectives_.receives_.Take();
  receive.peer = peer;
  receive.match_key = match_key_;
  receive.data = data;
  receive.room = nullptr;
  Attach(receive, step);
  return receive;
}

[[gnu::hot, gnu::flatten]] void Fragment::Receive(Step& step, int peer, const Convertor& data) {
  ++transfers_started_;
  const auto unpack = [&](const std::byte* theirs) { data.Unpack(0, {theirs, data.size()}); };
  // If the step already waits for something else, polling here would only delay that.
  if (!step.met() || !messenger_.TryReceive(peer, match_key_, data.size(), polls_, unpack))
    StartReceive(step, peer, data);
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void Fragment::StartReceive(Step& step, int peer,
                                                                      const Convertor& data) {
  messenger_.Receive(NewReceive(step, peer, data));
}

void Fragment::SendAnySize(Step& step, int peer, const Convertor& data) {
  ++transfers_started_;
  const MatchKey key = KeyOfStep(Board::kSteps);
  if (!messenger_.TrySend(peer, key, data)) StartSend(step, peer, data, Flow::kBothWays, key);
}

void Fragment::ReceiveAnySize(Step& step, int peer, PooledBytes& message) {
  ++transfers_started_;
  FragmentReceive& receive = NewReceive(step, peer, {});
  receive.room = &message;
  receive.match_key = KeyOfStep(Board::kSteps);
  messenger_.Receive(receive);
}

void Fragment::PostCover(Cover& cover, int peer, unsigned step) {
  ++transfers_started_;
  cover.peer = peer;
  cover.match_key = KeyOfStep(step);
  cover.room = &cover.bytes;
  dependencies_.PushBack(cover);
  messenger_.Receive(cover);
}

Task Fragment::Combine(KernelOperands operands, std::byte* out, size_t bytes) {
  // After an error the operands may be anything, which the user's code should not see.
  if (bytes == 0 || !descriptor_->status().ok() || !messenger_.failure().ok()) return {};
  if (descriptor_->has_user_operation()) return CombineByUser(operands, out, bytes);
  (*descriptor_->combiner())(operands, out, bytes);
  return {};
}

// From the right, since the user's function leaves its result in its right operand.
[[gnu::noinline]] Task Fragment::CombineByUser(KernelOperands operands, std::byte* out,
                                               size_t bytes) {
  const Operation& operation = *descriptor_->call().operation;
  const Datatype& type = *descriptor_->call().receive.type;
  const KernelOperands lefts = operands.first(operands.size() - 1);
  const PooledBytes spare = std::ranges::count(lefts, out) != 0 ? Scratch(bytes) : PooledBytes();
  std::byte* sum = spare.data() != nullptr ? spare.data() : out;
  const PooledBytes scratch =
      Scratch(std::max(Operation::UserScratchBytes(type, lefts, bytes),
                       Operation::UserScratchBytes(type, {&sum, 1}, bytes)));
  auto apply = [&] {
    if (sum != operands.back()) CopyBytes(sum, operands.back(), bytes);
    for (size_t i = lefts.size(); i-- > 0;)
      operation.ApplyUser(type, lefts[i], sum, bytes, scratch.data());
    if (sum != out) CopyBytes(out, sum, bytes);
  };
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

absl::Status MismatchError(const char* call_name, int peer, size_t sent, size_t expected) {
  const std::string sign =
      sent == expected ? " has made another call"
                       : absl::StrCat(" sent ", sent, " bytes where ", expected, " were expected");
  return Error(
      Fault::kTruncated,
      absl::StrCat(call_name, ": rank ", peer, sign,
                   "; the ranks differ in their counts or types, or in their calls, as when "
                   "one skips a call (--check or TUTTI_CHECK=on says which)"));
}

[[gnu::cold]] bool Fragment::FitsLoosely(int peer, size_t sent, size_t room) {
  if (sent < room && descriptor_->has_private_sizes()) return true;
  descriptor_->RecordError(MismatchError(descriptor_->call().name, peer, sent, room));
  return false;
}

[[gnu::cold]] void Fragment::FailMismatched(int peer, size_t sent, size_t expected) {
  if (messenger_.failure().ok())
    messenger_.Fail(MismatchError(descriptor_->call().name, peer, sent, expected));
}

// A transport is in the middle of its work, so the step waits for the failure instead.
[[gnu::cold, gnu::noinline]] void Fragment::Judge(FragmentReceive& receive) {
  const size_t sent = receive.message_bytes;
  if (receive.match_key.signature() == match_key_.signature() && descriptor_->has_private_sizes()) {
    Fits(receive.peer, sent, receive.data.size());
  } else {
    receive.step->Include(FailLater(
        MismatchError(descriptor_->call().name, receive.peer, sent, receive.data.size())));
  }
}

Task Fragment::FailLater(absl::Status cause) {
  co_await Defer();
  messenger_.Fail(cause);
}

}  // namespace tutti::core
