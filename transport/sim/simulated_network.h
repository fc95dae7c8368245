// A network between ranks that all live in one thread. It runs the real protocol in virtual time,
// and a seed decides every delay, and so the order of everything.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "base/clock.h"
#include "topo/place.h"
#include "transport/messenger.h"
#include "transport/net/net_transport.h"
#include "transport/sim/traffic.h"

namespace tutti::core {

class SimulatedWire;

class SimulatedNetwork {
 public:
  // In lockstep each crossing between hosts takes this long, and all else next to no time.
  static constexpr Duration kLockstep = std::chrono::milliseconds(1);

  // Without a seed it runs in lockstep.
  SimulatedNetwork(std::vector<Place> places, std::optional<uint64_t> seed, WireTraits traits);
  SimulatedNetwork(const SimulatedNetwork&) = delete;
  SimulatedNetwork& operator=(const SimulatedNetwork&) = delete;

  // Every rank joins before the first run. The network must outlive the messengers.
  void Join(Messenger& messenger);
  // Once all have joined. Without boards, a host's ranks post by messages.
  void OpenBoards();

  // Runs each rank once, at a moment of its own, and again whenever something reaches it. `done` is
  // asked after each. False if nothing is left to happen first. Call it outside any EngineGuard.
  bool RunUntil(const std::function<bool()>& done);

  // The rank stops for good without a word, like a killed process.
  void Kill(int rank);

  // Hands `to` a packet that no rank has sent.
  void Inject(int to, const Header& header, std::vector<std::byte> payload);

  Duration now() const { return now_; }
  const Traffic& traffic() const { return traffic_; }
  void ResetTraffic() { traffic_ = Traffic(places_); }

 private:
  friend class SimulatedWire;

  struct Member {
    Messenger* messenger = nullptr;
    SimulatedWire* wire = nullptr;  // Null once it is closed or killed.
    bool killed = false;
    bool asleep = false;
    std::unique_ptr<Board> board;
  };

  struct Event {
    int rank;
    std::function<void(SimulatedWire&)> action;  // Is dropped if the wire has closed.
  };

  Duration Delay(int from, int to, size_t bytes);
  void Schedule(Duration delay, int rank, std::function<void(SimulatedWire&)> action);
  void RunNextEvent();
  void RunPeriodicTasks();
  void Drive(int rank);
  void Unplug(int rank);

  const std::vector<Place> places_;
  const WireTraits traits_;
  const bool lockstep_;
  std::mt19937_64 random_;
  Traffic traffic_;
  std::vector<Member> members_;
  std::vector<std::vector<int>> hosts_;  // Their ranks, if there are boards.
  std::shared_ptr<std::byte> board_memory_;
  Duration now_{};
  std::multimap<Duration, Event> events_;
};

}  // namespace tutti::core
