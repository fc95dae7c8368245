// Eight bytes back and forth between two ranks, received from any source.
#include <tutti/tutti.h>

#include "bench/replay/time_round_trips.h"

int main() {
  tutti::Session session;
  tutti::Communicator& world = session.world();
  const int peer = 1 - world.rank();
  double ball = 0;
  tutti::bench::TimeRoundTrips(
      world.rank(), [&] { world.Run(tutti::Send(ball, peer)); },
      [&] { world.Run(tutti::Receive(ball, tutti::kAnySource)); });
}
