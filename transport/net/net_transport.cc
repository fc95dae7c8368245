#include "transport/net/net_transport.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/error.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// A peer may need an answer that we do not know of, for instance to connect.
constexpr Duration kSweepWhenStalled = 250us;
// A peer that vanishes may only have given up because of another. Then a notice is on its way that
// names the true cause.
constexpr Duration kWaitForNotice = 200ms;

[[gnu::noinline]] absl::Status CauseIn(const Header& notice, std::span<const std::byte> text) {
  return Error(static_cast<Fault>(notice.amount),
               {reinterpret_cast<const char*>(text.data()), text.size()});
}

[[gnu::noinline]] absl::Status ProtocolError(const std::string& sender) {
  return Error(Fault::kPeerFailed, sender + " sent a packet that breaks the network protocol");
}

}  // namespace

NetTransport::NetTransport(Messenger& messenger, std::unique_ptr<Wire> wire)
    : messenger_(messenger),
      send_queue_(std::move(wire), messenger.scheduler().blocks(), messenger.rank()) {
  send_queue_.wire().Listen(*this);
  send_queue_.wire().CheckPeers();  // Connects for that now, while the link is known to work.
  messenger_.scheduler().AddPeriodicTask(*this);
}

NetTransport::~NetTransport() {
  messenger_.scheduler().RemovePeriodicTask(*this);
  departed_ = true;
  if (!abandoned()) Abandon(Error(Fault::kRequest, "the engine has stopped"));
}

// A message asks for its link several times over.
NetTransport::Link& NetTransport::LinkTo(int peer) {
  if (last_link_ == nullptr || last_link_->peer != peer) LookUp(peer);
  return *last_link_;
}

[[gnu::noinline]] void NetTransport::LookUp(int peer) {
  last_link_ = &links_[peer];
  last_link_->peer = peer;
}

[[gnu::hot, gnu::flatten]] void NetTransport::Send(Outgoing& message) {
  Link& link = LinkTo(message.peer);
  link.connected = true;
  const bool synchronous = !HasCredit(link);
  SendState& sending = sendings_.Take(send_queue_, sendings_);
  link.charged_out +=
      BacklogOf(sending.Start(message, link.messages_out++, synchronous, link.sendings));
  if (!link.sendings.empty()) Watch(link.peer);
}

// A rank whose sends all end at once never polls, so its credit may be waiting on the wire.
bool NetTransport::HasCredit(const Link& link) {
  const auto within_limit = [&] { return link.charged_out - link.credited_out < kMaxBacklogBytes; };
  if (!within_limit()) Sweep();
  return within_limit();
}

void NetTransport::OnBacklog(int peer, size_t bytes) {
  Link& link = LinkTo(peer);
  const uint64_t released = link.charged_in - bytes;
  if (released < link.credited_in + kMaxBacklogBytes / 2) return;
  link.credited_in = released;
  send_queue_.Post(peer, nullptr, {.kind = PacketKind::kCredit, .amount = released});
}

void NetTransport::StartReceive(Rendezvous& rendezvous, Incoming& receive) {
  Link& link = LinkTo(receive.peer);
  link.connected = true;
  static_cast<ReceiveState&>(rendezvous).StartReceive(receive, link.receivings);
  if (!link.receivings.empty()) Watch(link.peer);
}

// Polling. The wire's may be a system call, so it is left alone while nothing is expected.

void NetTransport::Watch(int peer) {
  if (peer == kAnyPeer) return;
  Link& link = LinkTo(peer);
  if (!std::exchange(link.watched, true)) watched_.push_back(&link);
}

bool NetTransport::Awaits(const Link& link) const {
  return messenger_.Expects(link.peer) || !link.sendings.empty() || !link.receivings.empty();
}

bool NetTransport::ExpectsTraffic() {
  while (!watched_.empty() && !Awaits(*watched_.back())) {
    watched_.back()->watched = false;
    watched_.pop_back();
  }
  return !watched_.empty() || !send_queue_.idle() || messenger_.expects_any_peer();
}

bool NetTransport::Poll() {
  if (abandoned()) return false;
  const bool woken = std::exchange(armed_, false);
  const bool moved = (woken || ExpectsTraffic()) && send_queue_.wire().Poll();
  if (failure_to_report_.ok()) return moved;
  messenger_.Fail(failure_to_report_);
  return true;
}

[[gnu::noinline]] void NetTransport::Sweep() {
  constexpr int kMaxPasses = 64;
  for (int pass = 0; pass < kMaxPasses && !abandoned(); ++pass) {
    if (!send_queue_.wire().Poll()) return;
  }
}

void NetTransport::OnStall(Duration stalled) {
  if (stalled >= kSweepWhenStalled && !ExpectsTraffic()) Sweep();
}

std::optional<int> NetTransport::Arm() {
  if (abandoned()) return -1;
  armed_ = true;
  if (send_queue_.wire().Poll() || !failure_to_report_.ok()) return std::nullopt;
  const std::optional<int> descriptor = send_queue_.wire().Arm();
  return descriptor == kMustBePolled && !ExpectsTraffic() ? -1 : descriptor;
}

// Packets.

[[gnu::hot, gnu::flatten]] void NetTransport::OnPacket(std::span<const std::byte> bytes,
                                                       std::span<const std::byte> payload) {
  const std::optional<Header> header = DecodeHeader(bytes, payload.size(), messenger_.ranks());
  if (!header || header->sender == messenger_.rank())
    return failure_to_report_.Update(ProtocolError("a peer"));
  Link& link = LinkTo(header->sender);
  if (header->kind == PacketKind::kFailure) {
    link.gone = true;
    failure_to_report_.Update(CauseIn(*header, payload));
  } else if (abandoned()) {
    Tell(link);
  } else if (!Handle(link, *header, payload)) {
    failure_to_report_.Update(ProtocolError("rank " + std::to_string(link.peer)));
  }
}

bool NetTransport::Handle(Link& link, const Header& header, std::span<const std::byte> payload) {
  if (OpensMessage(header.kind)) return TakeInOrder(link, header, payload);
  if (header.kind == PacketKind::kProbe) return true;
  if (header.kind == PacketKind::kCredit) {
    link.credited_out = std::max(link.credited_out, header.amount);
    return header.amount <= link.charged_out;
  }
  if (header.kind == PacketKind::kClearToSend || header.kind == PacketKind::kFetched) {
    SendState* sending = link.sendings.Find(header.number);
    if (sending == nullptr) return false;
    return header.kind == PacketKind::kClearToSend ? sending->OnClearToSend(payload)
                                                   : sending->OnFetched();
  }
  ReceiveState* receiving = link.receivings.Find(header.number);
  if (receiving == nullptr) return false;
  return header.kind == PacketKind::kData ? receiving->OnData(header.amount, payload)
                                          : receiving->OnWritten();
}

bool NetTransport::TakeInOrder(Link& link, const Header& header,
                               std::span<const std::byte> payload) {
  const auto number = [](const EarlyPacket& packet) { return packet.header.number; };
  if (header.number > link.messages_in) {
    link.early.push_back({header, send_queue_.Keep(payload)});
    std::ranges::push_heap(link.early, std::greater(), number);
    return true;
  }
  if (header.number < link.messages_in) return false;
  OpenMessage(link, header, payload);
  for (++link.messages_in; !link.early.empty(); ++link.messages_in) {
    const EarlyPacket& next = link.early.front();
    if (number(next) != link.messages_in) return number(next) > link.messages_in;
    OpenMessage(link, next.header, {next.payload.data(), next.payload.size()});
    std::ranges::pop_heap(link.early, std::greater(), number);
    link.early.pop_back();
  }
  return true;
}

void NetTransport::OpenMessage(Link& link, const Header& header,
                               std::span<const std::byte> payload) {
  link.charged_in += BacklogOf(payload.size());
  if (header.kind == PacketKind::kEager) {
    messenger_.DeliverEager(link.peer, header.match_key, payload);
  } else {
    ReceiveState& receiving = receivings_.Take(send_queue_, receivings_);
    receiving.Open(header, payload);
    messenger_.DeliverReadyToSend(link.peer, header.match_key, header.amount, payload.size(),
                                  receiving);
    receiving.KeepIfUnmatched();
  }
  OnBacklog(link.peer, messenger_.mailbox(link.peer)->backlog);
}

// Failures.

void NetTransport::RunPeriodicTask(Instant now) {
  if (abandoned()) return;
  Sweep();
  send_queue_.wire().CheckPeers();
  ProbeAwaitedPeers();
  JudgeLosses(now);
  if (!failure_to_report_.ok()) messenger_.Fail(failure_to_report_);
}

void NetTransport::ProbeAwaitedPeers() {
  for (Link* link : watched_) {
    if (!Awaits(*link) || std::exchange(link->connected, true)) continue;
    send_queue_.Post(link->peer, nullptr, {.kind = PacketKind::kProbe});
  }
}

void NetTransport::OnLost(int peer, const absl::Status& cause) {
  Link& link = LinkTo(peer);
  if (!std::exchange(link.gone, true)) losses_.push_back({.link = &link, .cause = cause});
}

void NetTransport::JudgeLosses(Instant now) {
  for (Loss& loss : losses_) {
    if (!loss.noticed) loss.noticed = now;
    if (now - *loss.noticed < kWaitForNotice) return;
    if (!departed_ || Awaits(*loss.link)) failure_to_report_.Update(loss.cause);
  }
}

[[gnu::noinline]] void NetTransport::Tell(Link& link) {
  if (departed_ || link.gone || std::exchange(link.told, true)) return;
  const auto text = cause_.message();
  const Header notice = {.kind = PacketKind::kFailure,
                         .amount = static_cast<uint64_t>(FaultOf(cause_))};
  send_queue_.Post(link.peer, nullptr, notice,
                   {text.data(), std::min(text.size(), send_queue_.traits().packet_bytes)});
}

void NetTransport::Abandon(const absl::Status& cause) {
  cause_ = cause;
  send_queue_.Halt();
  // Telling both neighbours too carries the news to ranks that nobody has talked to.
  const int ranks = messenger_.ranks();
  for (const int step : {1, ranks - 1}) LinkTo((messenger_.rank() + step) % ranks);
  for (auto& [peer, link] : links_) Tell(link);
  // A peer that has our notice gives up too, and either says so or closes its wire.
  const auto answered = [](const auto& entry) { return !entry.second.told || entry.second.gone; };
  send_queue_.wire().Close([&] { return std::ranges::all_of(links_, answered); });
  for (auto& [peer, link] : links_) {
    while (!link.sendings.empty()) link.sendings.front().End(cause);
    while (!link.receivings.empty()) link.receivings.front().End(cause);
  }
}

}  // namespace tutti::core
