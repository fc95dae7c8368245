#include "comm/point_to_point.h"

#include <type_traits>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "coll/ml/call/validation.h"

namespace tutti::core {
namespace {

enum class Wildcards : bool { kRefused, kAllowed };

absl::Status ValidateEnvelope(const char* call_name, const CollectiveContext& context, int peer,
                              int tag, Wildcards wildcards) {
  const bool wild = wildcards == Wildcards::kAllowed;
  const int ranks = context.team().size();
  if ((peer < 0 || peer >= ranks) && peer != kNobody && !(wild && peer == kAnySource)) {
    return Error(Fault::kRank, absl::StrCat(call_name, wild ? ": source " : ": destination ", peer,
                                            " is not from 0 to ", ranks - 1));
  }
  if (tag < 0 && !(wild && tag == kAnyTag)) {
    return Error(Fault::kTag, absl::StrCat(call_name, ": tag ", tag, " is negative"));
  }
  return absl::OkStatus();
}

int WorldRankOf(const CollectiveContext& context, int peer) {
  return peer == kAnySource ? kAnyPeer : context.team().world_ranks()[peer];
}

MatchKey MatchKeyFor(const CollectiveContext& context, int tag) {
  return {PointToPoint::ContextOf(context), context.team().rank() | MatchKey::kTagged,
          static_cast<uint32_t>(tag)};
}

Match MatchFor(int tag) { return tag == kAnyTag ? Match::kAnySourceOrTag : Match::kAnySource; }

Receipt ReceiptFor(const MatchKey& match_key, size_t bytes) {
  return {static_cast<int>(match_key.call_or_source & ~MatchKey::kTagged),
          static_cast<int>(match_key.fragment_or_tag), bytes};
}

}  // namespace

MessageRequest::MessageRequest(PointToPoint& owner)
    : ScheduledRequest(RequestKind::kPointToPoint, owner.messenger_.scheduler()), owner_(owner) {}

void MessageRequest::Prepare(CollectiveContext& context, const Arguments& arguments,
                             Persistence persistence) {
  Open(persistence);
  context_ = LocalRef<CollectiveContext>(&context);
  arguments_ = arguments;
  kept_type_ = Ref<Datatype>(arguments.buffer.type);
}

void MessageRequest::DropArguments() {
  context_ = {};
  kept_type_ = {};
}

void SendRequest::Launch() {
  peer = WorldRankOf(context(), arguments().peer);
  match_key = MatchKeyFor(context(), arguments().tag);
  data = arguments().buffer.Whole();
  one_way = true;
  Begin();
  if (owner_.messenger_.TrySend(peer, match_key, data)) return Finish(absl::OkStatus());
  owner_.messenger_.Send(*this);
}

void SendRequest::Finish(const absl::Status& status) {
  data.Clean();
  RecordError(status);
  ScheduledRequest::Finish();
}

void SendRequest::Recycle() {
  DropArguments();
  owner_.sends_.Return(*this);
}

void ReceiveRequest::Launch() {
  peer = WorldRankOf(context(), arguments().peer);
  match_key = MatchKeyFor(context(), arguments().tag);
  match = MatchFor(arguments().tag);
  data = arguments().buffer.Whole();
  SetReceipt({});
  Begin();
  owner_.messenger_.Receive(*this);
}

void ReceiveRequest::TryCancel() {
  if (!owner_.messenger_.Withdraw(*this)) return;
  data.Clean();
  MarkCancelled();
  ScheduledRequest::Finish();
}

void ReceiveRequest::Finish(const absl::Status& status) {
  RecordError(status);
  if (status.ok()) SetReceipt(ReceiptFor(match_key, std::min(message_bytes, data.size())));
  if (status.ok() && message_bytes > data.size()) {
    RecordError(Error(Fault::kTruncated,
                      absl::StrCat("receive: rank ", receipt().source, " sent ", message_bytes,
                                   " bytes, but the buffer holds ", data.size())));
  }
  data.Clean();
  ScheduledRequest::Finish();
}

void ReceiveRequest::Recycle() {
  DropArguments();
  owner_.receives_.Return(*this);
}

template <class Message>
absl::StatusOr<Request*> PointToPoint::Post(ObjectPool<Message>& pool, const char* call_name,
                                            CollectiveContext& context,
                                            const MessageRequest::Arguments& arguments,
                                            Persistence persistence) {
  const auto wildcards = static_cast<Wildcards>(std::is_same_v<Message, ReceiveRequest>);
  absl::Status refusal =
      ValidateEnvelope(call_name, context, arguments.peer, arguments.tag, wildcards);
  refusal.Update(ValidateBuffer(arguments.buffer, call_name));
  if (pool.in_use() >= kMaxRequests) refusal.Update(TooManyRequests(call_name));
  if (!refusal.ok()) return refusal;

  Request* request = nullptr;
  if (arguments.peer == kNobody) {
    request = &plain_.NewNoop(persistence);
  } else {
    Message& message = pool.Take(*this);
    message.Prepare(context, arguments, persistence);
    request = &message;
  }
  if (persistence == Persistence::kOnce) request->Start();
  return request;
}

absl::StatusOr<Request*> PointToPoint::Send(CollectiveContext& context,
                                            const MessageRequest::Arguments& arguments,
                                            Persistence persistence) {
  return Post(sends_, "send", context, arguments, persistence);
}

absl::StatusOr<Request*> PointToPoint::Receive(CollectiveContext& context,
                                               const MessageRequest::Arguments& arguments,
                                               Persistence persistence) {
  return Post(receives_, "receive", context, arguments, persistence);
}

absl::StatusOr<std::optional<Receipt>> PointToPoint::Probe(const CollectiveContext& context,
                                                           int source, int tag) {
  absl::Status refusal = ValidateEnvelope("probe", context, source, tag, Wildcards::kAllowed);
  if (!refusal.ok()) return refusal;
  if (source == kNobody) return Receipt{};
  const int peer = WorldRankOf(context, source);
  const MatchKey match_key = MatchKeyFor(context, tag);
  messenger_.scheduler().Test();
  messenger_.Sweep();
  if (!messenger_.failure().ok()) return messenger_.failure();
  const Arrival* arrival = messenger_.Probe(peer, match_key, MatchFor(tag));
  if (arrival == nullptr) return std::nullopt;
  return ReceiptFor(arrival->match_key, arrival->bytes);
}

}  // namespace tutti::core
