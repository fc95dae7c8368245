// Packets as UCX active messages, with its put and get. Endpoints are made on first use.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "base/object_pool.h"
#include "transport/net/wire.h"
#include "transport/ucx/address_table.h"
#include "transport/ucx/library.h"
#include "transport/ucx/remote_memory.h"
#include "transport/ucx/worker.h"

namespace tutti::core {

class UcxWire final : public Wire {
 public:
  UcxWire(UcxWorker worker, AddressTable addresses);
  ~UcxWire() override { Disconnect(); }

  // Starts to take packets, and guards `next` through an endpoint that sends only one: TCP probes
  // only a connection with nothing in flight. In a ring of guards, no death or partition goes
  // unseen.
  //
  // That packet tries the network, since UCX lists devices that it cannot use. All ranks call this.
  absl::Status Open(int next, double link_timeout_seconds, Duration patience);

  WireTraits traits() const override { return worker_.traits; }
  void Listen(WireListener& listener) override { listener_ = &listener; }
  bool Start(WireOperation& operation) override;
  MemoryRegion* Register(std::span<std::byte> memory) override {
    return registrations_.Register(memory);
  }
  void Deregister(MemoryRegion& region) override { registrations_.Deregister(region); }
  bool Poll() override;
  std::optional<int> Arm() override;
  void CheckPeers() override;
  void Close(const std::function<bool()>& settled) override;

 private:
  struct Endpoint {
    UcxWire* wire = nullptr;
    int peer = 0;
    ucp_ep_h handle = nullptr;
    bool lost = false;
  };

  // An operation while UCX has it.
  struct UcxRequest : ListNode<> {
    Endpoint* endpoint = nullptr;
    WireOperation* operation = nullptr;
    std::shared_ptr<ucp_rkey> key;
  };

  static ucs_status_t OnMessage(void* self, const void* header, size_t header_bytes, void* data,
                                size_t data_bytes, const ucp_am_recv_param_t*);
  static void OnCompletion(void* request, ucs_status_t status, void* user_data);
  static void OnEndpointError(void* user_data, ucp_ep_h, ucs_status_t status);

  ucs_status_t PassFirstPacket(Duration patience);
  ucs_status_t Connect(const WorkerHandle& worker, Endpoint& endpoint, int peer);
  Endpoint& EndpointTo(int peer);
  ucs_status_ptr_t Launch(UcxRequest& pending);
  void Release(UcxRequest& pending);
  void Lose(Endpoint& endpoint, ucs_status_t status);
  std::string NameOf(int peer) const;
  void Disconnect();

  UcxWorker worker_;
  const AddressTable addresses_;
  WireListener* listener_ = nullptr;
  bool has_heard_ = false;
  Endpoint keepalive_endpoint_;
  std::unordered_map<int, Endpoint> endpoints_;
  Registrations registrations_;
  RemoteKeys remote_keys_;
  ObjectPool<UcxRequest> requests_;
  IntrusiveList<UcxRequest> in_flight_;

  // UCX is never called from its own callbacks. What they cause waits here until it has returned.
  bool inside_ucx_ = false;
  bool out_of_memory_ = false;
  IntrusiveList<WireOperation, WireOperation> deferred_;
  IntrusiveList<WireOperation, WireOperation> done_;
};

}  // namespace tutti::core
