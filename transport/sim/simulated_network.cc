#include "transport/sim/simulated_network.h"

#include <utility>

#include "transport/sim/simulated_wire.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kHostLatency = 200ns;
constexpr Duration kNetworkLatency = 2us;
constexpr size_t kBytesPerNanosecond = 10;
constexpr Duration kLatestStart = 10us;
constexpr Duration kPeriodicTaskInterval = 100ms;
// Enough for a probe, the loss that it finds, and the wait for a notice.
constexpr int kQuietPeriodicTasksBeforeDeadlock = 10;

// Runs only when no job of the user's is ahead of it. As the pass that runs it is never idle, the
// scheduler does not look at the real clock.
struct Marker final : ApplicationJob {
  void Run() override {}
  void AfterRun() override {}
};

}  // namespace

SimulatedNetwork::SimulatedNetwork(std::vector<Place> places, uint64_t seed, WireTraits traits)
    : places_(std::move(places)),
      traits_(traits),
      random_(seed),
      traffic_(places_),
      members_(places_.size()) {}

void SimulatedNetwork::Join(Messenger& messenger) {
  auto wire = std::make_unique<SimulatedWire>(*this, messenger.rank());
  Member& member = members_[messenger.rank()];
  member = {.messenger = &messenger, .wire = wire.get()};
  auto transport = std::make_unique<NetTransport>(messenger, std::move(wire));
  member.transport = transport.get();
  messenger.Attach(std::move(transport));
}

bool SimulatedNetwork::RunUntil(const std::function<bool()>& done) {
  for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
    Schedule(Duration(random_() % kLatestStart.count()), rank, nullptr);
  }
  int quiet_periodic_tasks = 0;
  while (!done()) {
    if (!events_.empty()) {
      RunNextEvent();
      quiet_periodic_tasks = 0;
    } else if (quiet_periodic_tasks++ < kQuietPeriodicTasksBeforeDeadlock) {
      RunPeriodicTasks();
    } else {
      return false;
    }
  }
  return true;
}

void SimulatedNetwork::Kill(int rank) {
  members_[rank].killed = true;
  Unplug(rank);
}

void SimulatedNetwork::Inject(int to, const Header& header, std::vector<std::byte> payload) {
  Schedule({}, to, [header, payload = std::move(payload)](SimulatedWire& wire) {
    wire.listener().OnPacket(EncodeHeader(header), payload);
  });
}

void SimulatedNetwork::ResetTraffic() {
  traffic_ = Traffic(places_);
  for (const Member& member : members_) {
    if (member.wire != nullptr) member.wire->ForgetArrivals();
  }
}

// Mostly up to twice the least time; now and then far more, so that packets overtake many others.
Duration SimulatedNetwork::Delay(int from, int to, size_t bytes) {
  constexpr int kStraggleOneIn = 16;
  const bool far = places_[from].host != places_[to].host;
  const Duration least =
      (far ? kNetworkLatency : kHostLatency) + 1ns * (bytes / kBytesPerNanosecond);
  const int stretch = random_() % kStraggleOneIn == 0 ? 20 : 1;
  return least + Duration(random_() % (stretch * least.count()));
}

void SimulatedNetwork::Schedule(Duration delay, int rank,
                                std::function<void(SimulatedWire&)> action) {
  events_.emplace(now_ + delay, Event{rank, std::move(action)});
}

void SimulatedNetwork::RunNextEvent() {
  const auto next = events_.extract(events_.begin());
  now_ = next.key();
  const Event& event = next.mapped();
  SimulatedWire* wire = members_[event.rank].wire;
  if (wire != nullptr && event.action) event.action(*wire);
  Drive(event.rank);
}

void SimulatedNetwork::RunPeriodicTasks() {
  now_ += kPeriodicTaskInterval;
  for (const Member& member : members_) {
    if (member.wire == nullptr) continue;
    member.transport->RunPeriodicTask(Instant(now_));
    Drive(member.messenger->rank());
  }
}

// Until the rank has nothing to do: one pass may queue a user's job, so it takes two without any.
void SimulatedNetwork::Drive(int rank) {
  if (members_[rank].killed) return;
  Scheduler& scheduler = members_[rank].messenger->scheduler();
  const EngineGuard guard(scheduler);
  for (int calm_passes = 0; calm_passes < 2;) {
    Marker marker;
    scheduler.Enqueue(marker);
    scheduler.Test();
    calm_passes = marker.linked() ? 0 : calm_passes + 1;
    while (marker.linked()) scheduler.Test();
  }
}

void SimulatedNetwork::Unplug(int rank) {
  members_[rank].wire = nullptr;
  for (const Member& member : members_) {
    if (member.wire != nullptr && member.wire->connected_to(rank)) member.wire->ReportLoss(rank);
  }
}

}  // namespace tutti::core
