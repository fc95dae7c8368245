#include "transport/ucx/ucx_wire.h"

#include <sched.h>

#include <new>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/float_mode.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kPacketHandler = 0;
// Parting needs the peers' help, which a stopped or unreachable one does not give.
constexpr Duration kMaxShutdownTime = 1s;

std::span<const std::byte> BytesAt(const void* data, size_t size) {
  return {static_cast<const std::byte*>(data), size};
}

// A header with no payload goes as data, because only data takes the zero-copy path, whose
// completion means that all has left.
ucs_status_ptr_t SendPacket(ucp_ep_h endpoint, const WireOperation& operation,
                            ucp_request_param_t parameters) {
  parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  parameters.flags = UCP_AM_SEND_FLAG_EAGER;
  std::span<const std::byte> header = operation.header;
  std::span<const std::byte> data = operation.data;
  if (data.empty()) std::swap(header, data);
  return ucx.ucp_am_send_nbx(endpoint, kPacketHandler, header.data(), header.size(), data.data(),
                             data.size(), &parameters);
}

// A put completes when its source is free; only a flush says that it has arrived.
ucs_status_ptr_t PutAndFlush(ucp_ep_h endpoint, std::span<const std::byte> data,
                             const RemoteTarget& target, const ucp_request_param_t& parameters) {
  const ucp_request_param_t unobserved = {};
  ucs_status_ptr_t put = ucx.ucp_put_nbx(endpoint, data.data(), data.size(), target.address,
                                         target.key.get(), &unobserved);
  if (UCS_PTR_IS_ERR(put)) return put;
  if (put != nullptr) ucx.ucp_request_free(put);
  return ucx.ucp_ep_flush_nbx(endpoint, &parameters);
}

void Drain(const WorkerHandle& worker) {
  const auto no_traps = ScopedFloatMode::NoTraps();
  constexpr int kMaxPasses = 1000;
  for (int pass = 0; worker && pass < kMaxPasses; ++pass) {
    if (ucx.ucp_worker_progress(worker.get()) == 0) return;
  }
}

bool Pending(ucs_status_ptr_t request) {
  return UCS_PTR_IS_PTR(request) && ucx.ucp_request_check_status(request) == UCS_INPROGRESS;
}

void Forget(ucs_status_ptr_t request) {
  if (UCS_PTR_IS_PTR(request)) ucx.ucp_request_free(request);
}

}  // namespace

UcxWire::UcxWire(UcxWorker worker, AddressTable addresses)
    : worker_(std::move(worker)),
      addresses_(std::move(addresses)),
      registrations_(worker_.context.get()) {}

absl::Status UcxWire::Open(int next, double link_timeout_seconds, Duration patience) {
  const ucp_am_handler_param_t handler = {
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                    UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
      .id = kPacketHandler,
      .flags = UCP_AM_FLAG_WHOLE_MSG,
      .cb = OnMessage,
      .arg = this};
  ucs_status_t status = ucx.ucp_worker_set_am_recv_handler(worker_.handle.get(), &handler);
  if (status != UCS_OK) return UcxError("cannot receive active messages", status);
  status = Connect(worker_.keepalive_worker ? worker_.keepalive_worker : worker_.handle,
                   keepalive_endpoint_, next);
  if (status == UCS_OK) status = PassFirstPacket(patience);
  if (status != UCS_OK) {
    return UcxError(
        "cannot reach " + NameOf(next) + ", or be reached; check UCX_TLS and UCX_NET_DEVICES",
        status);
  }
  if (const WorkerAddress address(addresses_[next]); worker_.lifeline) {
    worker_.lifeline->Watch(address.host, address.lifeline_port, link_timeout_seconds);
  }
  return absl::OkStatus();
}

// Ends once this rank's packet needs no more help, and that of the rank before has come.
ucs_status_t UcxWire::PassFirstPacket(Duration patience) {
  static std::byte content{};
  constexpr Duration kNap = 1ms;
  ucs_status_ptr_t send = SendPacket(keepalive_endpoint_.handle, {.data = {&content, 1}}, {});
  // Only naps count, so that a job which is starved or suspended does not blame the network.
  while (!UCS_PTR_IS_ERR(send) && !keepalive_endpoint_.lost && (Pending(send) || !has_heard_) &&
         patience > Duration::zero()) {
    Drain(worker_.keepalive_worker);
    if (Poll()) continue;
    std::this_thread::sleep_for(kNap);
    patience -= kNap;
  }
  const bool passed = has_heard_ && !Pending(send);
  Forget(send);
  if (UCS_PTR_IS_ERR(send) || keepalive_endpoint_.lost) return UCS_ERR_UNREACHABLE;
  return passed ? UCS_OK : UCS_ERR_TIMED_OUT;
}

[[gnu::noinline]] ucs_status_t UcxWire::Connect(const WorkerHandle& worker, Endpoint& endpoint,
                                                int peer) {
  endpoint = {.wire = this, .peer = peer};
  const WorkerAddress address(addresses_[peer]);
  ucp_ep_params_t parameters = {
      .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
      .address = reinterpret_cast<const ucp_address_t*>(address.ucp.data())};
  if (worker_.detects_failures) {
    parameters.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    parameters.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    parameters.err_handler = {.cb = OnEndpointError, .arg = &endpoint};
  }
  return ucx.ucp_ep_create(worker.get(), &parameters, &endpoint.handle);
}

UcxWire::Endpoint& UcxWire::EndpointTo(int peer) {
  const auto [entry, is_new] = endpoints_.try_emplace(peer);
  Endpoint& endpoint = entry->second;
  if (is_new) {
    const ucs_status_t status = Connect(worker_.handle, endpoint, peer);
    if (status != UCS_OK) Lose(endpoint, status);
  }
  return endpoint;
}

[[gnu::hot, gnu::flatten]] bool UcxWire::Start(WireOperation& operation) {
  if (inside_ucx_) {
    deferred_.PushBack(operation);
    return false;
  }
  const auto no_traps = ScopedFloatMode::NoTraps();
  Endpoint& endpoint = EndpointTo(operation.peer);
  if (endpoint.lost) return false;
  UcxRequest& pending = requests_.Take();
  pending.endpoint = &endpoint;
  pending.operation = &operation;
  in_flight_.PushBack(pending);
  ucs_status_ptr_t request = Launch(pending);
  if (UCS_PTR_IS_PTR(request)) return false;
  Release(pending);
  if (request != nullptr) Lose(endpoint, UCS_PTR_STATUS(request));
  return request == nullptr;
}

ucs_status_ptr_t UcxWire::Launch(UcxRequest& pending) {
  const WireOperation& operation = *pending.operation;
  ucp_ep_h endpoint = pending.endpoint->handle;
  const ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                          UCP_OP_ATTR_FIELD_USER_DATA |
                                                          UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                          .cb = {.send = OnCompletion},
                                          .user_data = &pending,
                                          .memory_type = UCS_MEMORY_TYPE_HOST};
  if (operation.kind == WireOperation::Kind::kPacket)
    return SendPacket(endpoint, operation, parameters);
  const std::optional<RemoteTarget> target = remote_keys_.Resolve(endpoint, operation);
  if (!target) return UCS_STATUS_PTR(UCS_ERR_INVALID_ADDR);
  pending.key = target->key;
  if (operation.kind == WireOperation::Kind::kPut) {
    return PutAndFlush(endpoint, operation.data, *target, parameters);
  }
  return ucx.ucp_get_nbx(endpoint, operation.data.data(), operation.data.size(), target->address,
                         target->key.get(), &parameters);
}

void UcxWire::Release(UcxRequest& pending) {
  pending.key = nullptr;
  pending.Unlink();
  requests_.Return(pending);
}

ucs_status_t UcxWire::OnMessage(void* self, const void* header, size_t header_bytes, void* data,
                                size_t data_bytes, const ucp_am_recv_param_t*) {
  UcxWire& wire = *static_cast<UcxWire*>(self);
  wire.has_heard_ = true;
  if (wire.listener_ == nullptr || wire.out_of_memory_) return UCS_OK;
  try {
    if (header_bytes == 0) {
      wire.listener_->OnPacket(BytesAt(data, data_bytes), {});
    } else {
      wire.listener_->OnPacket(BytesAt(header, header_bytes), BytesAt(data, data_bytes));
    }
  } catch (const std::bad_alloc&) {
    wire.out_of_memory_ = true;
  }
  return UCS_OK;
}

void UcxWire::OnCompletion(void* request, ucs_status_t status, void* user_data) {
  UcxRequest& pending = *static_cast<UcxRequest*>(user_data);
  UcxWire& wire = *pending.endpoint->wire;
  if (status == UCS_OK) {
    wire.done_.PushBack(*pending.operation);
  } else {
    wire.Lose(*pending.endpoint, status);
  }
  wire.Release(pending);
  ucx.ucp_request_free(request);
}

void UcxWire::OnEndpointError(void* user_data, ucp_ep_h, ucs_status_t status) {
  Endpoint& endpoint = *static_cast<Endpoint*>(user_data);
  endpoint.wire->Lose(endpoint, status);
}

// Which of the two it was, UCX's versions do not tell alike.
[[gnu::noinline]] void UcxWire::Lose(Endpoint& endpoint, ucs_status_t status) {
  if (std::exchange(endpoint.lost, true) || listener_ == nullptr) return;
  const std::string text = NameOf(endpoint.peer) + " died, or the link to it was cut (UCX: " +
                           ucx.ucs_status_string(status) + ")";
  listener_->OnLost(endpoint.peer, Error(Fault::kPeerFailed, text));
}

std::string UcxWire::NameOf(int peer) const {
  return "rank " + std::to_string(peer) + " (host " + WorkerAddress(addresses_[peer]).host + ")";
}

bool UcxWire::Poll() {
  const auto no_traps = ScopedFloatMode::NoTraps();
  inside_ucx_ = true;
  bool moved = ucx.ucp_worker_progress(worker_.handle.get()) != 0;
  inside_ucx_ = false;
  if (std::exchange(out_of_memory_, false)) throw std::bad_alloc();
  while (!deferred_.empty()) {
    WireOperation& operation = deferred_.PopFront();
    if (Start(operation)) done_.PushBack(operation);
  }
  for (; !done_.empty(); moved = true) listener_->OnOperationDone(done_.PopFront());
  return moved;
}

std::optional<int> UcxWire::Arm() {
  if (worker_.wakeup_descriptor == kMustBePolled) return kMustBePolled;
  const ucs_status_t status = ucx.ucp_worker_arm(worker_.handle.get());
  if (status == UCS_ERR_BUSY) return std::nullopt;
  return status == UCS_OK ? worker_.wakeup_descriptor : kMustBePolled;
}

void UcxWire::CheckPeers() {
  Drain(worker_.keepalive_worker);
  if (worker_.lifeline && worker_.lifeline->HasSnapped())
    Lose(keepalive_endpoint_, UCS_ERR_CONNECTION_RESET);
}

void UcxWire::Close(const std::function<bool()>& settled) {
  const auto no_traps = ScopedFloatMode::NoTraps();
  const Instant deadline = Clock::now() + kMaxShutdownTime;
  const auto poll_until = [&](const auto& condition) {
    while (!condition() && Clock::now() < deadline) {
      if (!Poll()) sched_yield();
    }
  };
  poll_until(settled);
  const ucp_request_param_t unobserved = {};
  ucs_status_ptr_t flush = ucx.ucp_worker_flush_nbx(worker_.handle.get(), &unobserved);
  poll_until([flush] { return !Pending(flush); });
  Forget(flush);
  Disconnect();
}

// With the worker gone, no peer can reach this rank's memory any more.
void UcxWire::Disconnect() {
  if (!worker_.handle) return;
  listener_ = nullptr;
  remote_keys_.Clear();
  if (worker_.detects_failures) {
    const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                         .flags = UCP_EP_CLOSE_FLAG_FORCE};
    const auto close = [&](const Endpoint& endpoint) {
      if (endpoint.handle != nullptr) Forget(ucx.ucp_ep_close_nbx(endpoint.handle, &at_once));
    };
    close(keepalive_endpoint_);
    for (const auto& [peer, endpoint] : endpoints_) close(endpoint);
    // Lets UCX cancel what was under way.
    Drain(worker_.handle);
    Drain(worker_.keepalive_worker);
  }
  for (UcxRequest& pending : in_flight_) pending.key = nullptr;
  worker_.keepalive_worker.reset();
  worker_.handle.reset();
}

}  // namespace tutti::core
