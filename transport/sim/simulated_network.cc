#include "transport/sim/simulated_network.h"

#include <sys/mman.h>

#include <utility>

#include "transport/sim/simulated_wire.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kHostLatency = 200ns;
constexpr Duration kNetworkLatency = 2us;
constexpr size_t kBytesPerNanosecond = 10;
constexpr Duration kStall = 10us;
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

SimulatedNetwork::SimulatedNetwork(std::vector<Place> places, std::optional<uint64_t> seed,
                                   WireTraits traits)
    : places_(std::move(places)),
      traits_(traits),
      lockstep_(!seed),
      random_(seed.value_or(0)),
      traffic_(places_),
      members_(places_.size()) {}

void SimulatedNetwork::Join(Messenger& messenger) {
  auto wire = std::make_unique<SimulatedWire>(*this, messenger.rank());
  Member& member = members_[messenger.rank()];
  member = {.messenger = &messenger, .wire = wire.get()};
  messenger.Attach(std::make_unique<NetTransport>(messenger, std::move(wire)));
}

void SimulatedNetwork::OpenBoards() {
  for (size_t rank = 0; rank < places_.size(); ++rank) {
    hosts_.resize(std::max<size_t>(hosts_.size(), places_[rank].host + 1));
    hosts_[places_[rank].host].push_back(static_cast<int>(rank));
  }
  const size_t each =
      Board::HeadBytes(std::ranges::max(hosts_, {}, &std::vector<int>::size).size()) +
      Board::kMaxBlocks * Board::kBlockBytes;
  const size_t bytes = each * places_.size();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  board_memory_.reset(static_cast<std::byte*>(memory),
                      [bytes](std::byte* start) { munmap(start, bytes); });
  for (const std::vector<int>& ranks : hosts_) {
    std::vector<Board::Seat> seats;
    seats.reserve(ranks.size());
    for (const int rank : ranks)
      seats.push_back({rank, board_memory_.get() + rank * each,
                       &members_[rank].messenger->scheduler().presence()});
    for (const int rank : ranks) {
      members_[rank].board = std::make_unique<Board>(seats, rank, Board::kMaxBlocks);
      members_[rank].messenger->SetBoard(*members_[rank].board);
    }
  }
}

bool SimulatedNetwork::RunUntil(const std::function<bool()>& done) {
  for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
    Schedule(Duration(lockstep_ ? 0 : random_() % kLatestStart.count()), rank, nullptr);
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

// Mostly up to twice the least time; now and then far more, so that packets overtake many others.
Duration SimulatedNetwork::Delay(int from, int to, size_t bytes) {
  constexpr int kStraggleOneIn = 16;
  const bool far = places_[from].host != places_[to].host;
  if (lockstep_) return far ? kLockstep : 1ns;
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
    {
      const EngineGuard guard(member.messenger->scheduler());
      member.messenger->scheduler().RunPeriodicTasksIfDue(Instant(now_));
    }
    Drive(member.messenger->rank());
  }
}

// Until the rank has nothing to do: one pass may queue a user's job, so it takes two without any.
// It has then waited in vain, and falls asleep.
void SimulatedNetwork::Drive(int rank) {
  if (members_[rank].killed) return;
  Scheduler& scheduler = members_[rank].messenger->scheduler();
  const EngineGuard guard(scheduler);
  for (int calm_passes = 0; calm_passes < 2;) {
    scheduler.ReportStall(kStall);
    Marker marker;
    scheduler.Enqueue(marker);
    const bool moved = scheduler.Poll();
    scheduler.Test();
    calm_passes = moved || marker.linked() ? 0 : calm_passes + 1;
    while (marker.linked()) scheduler.Test();
  }
  if (hosts_.empty()) return;
  members_[rank].asleep = true;
  scheduler.presence().asleep = 1;
  for (const int other : hosts_[places_[rank].host]) {
    Member& member = members_[other];
    if (!member.asleep || member.messenger->scheduler().presence().asleep != 0) continue;
    member.asleep = false;
    Schedule(Delay(rank, other, 0), other, nullptr);
  }
}

void SimulatedNetwork::Unplug(int rank) {
  members_[rank].wire = nullptr;
  for (const Member& member : members_) {
    if (member.wire != nullptr && member.wire->connected_to(rank)) member.wire->ReportLoss(rank);
  }
}

}  // namespace tutti::core
