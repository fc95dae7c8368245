#include "coll/ml/fragment.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "coll/ml/collectives.h"
#include "coll/ml/descriptor.h"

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

[[gnu::hot]] void Fragment::StartSend(Step& step, int peer, const Convertor& data, Flow flow) {
  FragmentSend& send = collectives_.sends_.Take();
  send.peer = peer;
  send.label = label_;
  send.data = data;
  send.one_way = flow == Flow::kOneWay;
  send.in_reduction = flow != Flow::kResults && Reduces(descriptor_->call().collective);
  send.combiner = send.in_reduction ? descriptor_->combiner() : nullptr;
  send.fills_caches = descriptor_->fills_caches();
  send.outgrows_caches = descriptor_->outgrows_caches();
  send.route = descriptor_->choice().route;
  send.purpose = static_cast<uint8_t>(descriptor_->call().collective);
  if (flow == Flow::kFanOut && fan_out_content_ == 0) fan_out_content_ = ++collectives_.fan_outs_;
  send.content = flow == Flow::kFanOut ? fan_out_content_ : 0;
  Attach(send, step);
  messenger_.Send(send);
}

// A step that has to wait anyway gains nothing by a look.
template <class Use>
bool Fragment::TryReceive(const Step& step, int peer, size_t bytes, const Use& use) {
  return step.met() && messenger_.TryReceive(peer, label_, bytes, looks_, use);
}

inline FragmentReceive& Fragment::NewReceive(Step& step, int peer, const Convertor& data) {
  FragmentReceive& receive = collectives_.receives_.Take();
  receive.peer = peer;
  receive.label = label_;
  receive.data = data;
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
  receive.stores = descriptor_->StoresForArrivals();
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
                bytes, Stores::kCached);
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
  // In place, the loads have fetched the lines anyway.
  receive.stores = mine != out ? descriptor_->StoresForArrivals() : Stores::kCached;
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
  (*descriptor_->combiner())(left, right, out, bytes, Stores::kCached);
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
  // Written past the caches, this block leaves them to those that peers send.
  if (descriptor_->fills_caches() && !Reduces(descriptor_->call().collective) &&
      source.contiguous() && destination.contiguous()) {
    StreamBulk(destination.data(), source.data(), source.size());
  } else {
    destination.CopyFrom(source);
  }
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
  descriptor_->RecordError(
      Error(Fault::kTruncated,
            absl::StrCat(descriptor_->call().name, ": rank ", peer, " sent ", sent, " bytes where ",
                         expected, " were expected; the counts or types do not match")));
}

}  // namespace tutti::core
