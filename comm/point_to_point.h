// Tagged messages between the ranks of a communicator.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "base/object_pool.h"
#include "coll/ml/call/call.h"
#include "coll/ml/call/collective_context.h"
#include "coll/sched/scheduled_request.h"
#include "request/plain_requests.h"
#include "topo/grid.h"
#include "transport/messenger.h"

namespace tutti::core {

inline constexpr int kAnySource = -1;
inline constexpr int kAnyTag = -1;

class PointToPoint;

// A pooled send or receive. Its transfer, and so its convertor, is part of it: constructed once
// with the pooled object, and only cleaned after each use.
class MessageRequest : public ScheduledRequest {
 public:
  // As the caller gave them.
  struct Arguments {
    Buffer buffer;
    int peer = 0;
    int tag = 0;
  };

  void Prepare(CollectiveContext& context, const Arguments& arguments, Persistence persistence);

  virtual bool is_send() const = 0;
  const CollectiveContext& context() const { return *context_; }
  const Arguments& arguments() const { return arguments_; }

 protected:
  explicit MessageRequest(PointToPoint& owner);
  void DropArguments();

  PointToPoint& owner_;

 private:
  LocalRef<CollectiveContext> context_;
  Arguments arguments_;
  Ref<Datatype> kept_type_;
};

class SendRequest final : public MessageRequest, private Outgoing {
 public:
  explicit SendRequest(PointToPoint& owner) : MessageRequest(owner) {}
  bool is_send() const override { return true; }

 private:
  void Launch() override;
  void Finish(const absl::Status& status) override;
  void Recycle() override;
};

class ReceiveRequest final : public MessageRequest, private Incoming {
 public:
  explicit ReceiveRequest(PointToPoint& owner) : MessageRequest(owner) {}
  bool is_send() const override { return false; }

 private:
  void Launch() override;
  void TryCancel() override;
  void Finish(const absl::Status& status) override;
  void Recycle() override;
};

class PointToPoint {
 public:
  PointToPoint(Messenger& messenger, PlainRequests& plain) : messenger_(messenger), plain_(plain) {}

  // The requests are started, unless persistent.
  absl::StatusOr<Request*> Send(CollectiveContext& context,
                                const MessageRequest::Arguments& arguments,
                                Persistence persistence);
  absl::StatusOr<Request*> Receive(CollectiveContext& context,
                                   const MessageRequest::Arguments& arguments,
                                   Persistence persistence);
  absl::StatusOr<std::optional<Receipt>> Probe(const CollectiveContext& context, int source,
                                               int tag);

  // Tagged messages have a context of their own, beside the context's collectives. The match
  // key holds the sender's rank in the communicator, and the tag.
  static uint64_t ContextOf(const CollectiveContext& context) { return ~context.id(); }

 private:
  friend MessageRequest;
  friend SendRequest;
  friend ReceiveRequest;

  template <class Message>
  absl::StatusOr<Request*> Post(ObjectPool<Message>& pool, const char* call_name,
                                CollectiveContext& context,
                                const MessageRequest::Arguments& arguments,
                                Persistence persistence);

  Messenger& messenger_;
  PlainRequests& plain_;
  ObjectPool<SendRequest> sends_;
  ObjectPool<ReceiveRequest> receives_;
};

}  // namespace tutti::core
