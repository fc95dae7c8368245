// The messages begin as Gloo's do, because programs search them for the ranks.
#include "monitored_barrier.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "polling.h"

namespace tutti_torch {
namespace {

constexpr int kMonitorTag = 0;

void Report(tutti::Communicator& world, std::chrono::milliseconds timeout) {
  const Bytes nothing;
  try {
    for (const bool sends : {true, false}) {
      tutti::Request request = world.Start(sends ? tutti::Send(nothing, 0, kMonitorTag)
                                                 : tutti::Receive(nothing, 0, kMonitorTag));
      if (timeout > kNoTimeout) request.SetTimeout(timeout);
      request.Wait();
    }
  } catch (const tutti::Error& error) {
    throw tutti::Error(error.kind(),
                       c10::str("Rank ", world.rank(),
                                " successfully reached monitoredBarrier, but received "
                                "errors while waiting for send/recv from rank 0: ",
                                error.what()));
  }
}

// Returns the ranks that have not reported, and sets `cause` if the group has failed.
std::vector<int> CallRoll(tutti::Communicator& world, std::chrono::milliseconds timeout,
                          std::string& cause) {
  const Bytes nothing;
  std::map<int, tutti::Request> reports;
  for (int rank = 1; rank < world.size(); ++rank) {
    reports[rank] = world.Start(tutti::Receive(nothing, rank, kMonitorTag));
  }
  std::vector<int> missing;
  const auto has_ended = [&](int rank, tutti::Request& report) {
    try {
      return report.Test();
    } catch (const tutti::Error& error) {
      cause = c10::str(": ", error.what());
      missing.push_back(rank);
      return true;
    }
  };
  PollFor(timeout, [&] {
    for (auto entry = reports.begin(); entry != reports.end();) {
      entry = has_ended(entry->first, entry->second) ? reports.erase(entry) : std::next(entry);
    }
    return reports.empty();
  });
  for (const auto& [rank, report] : reports) missing.push_back(rank);
  std::ranges::sort(missing);
  return missing;
}

void Monitor(tutti::Session& session, std::chrono::milliseconds timeout, bool names_all) {
  tutti::Communicator& world = session.world();
  std::string cause;
  const std::vector<int> missing = CallRoll(world, timeout, cause);
  if (!missing.empty()) {
    const std::string message =
        c10::str(names_all ? "Ranks " + c10::Join(", ", missing) : c10::str("Rank ", missing[0]),
                 " failed to pass monitoredBarrier in ", timeout.count(), " ms", cause);
    session.Abort(message);
    throw tutti::Error(tutti::Error::Kind::kPeerFailed, message);
  }
  const Bytes nothing;
  for (int rank = 1; rank < world.size(); ++rank)
    world.Run(tutti::Send(nothing, rank, kMonitorTag));
}

}  // namespace

void MonitoredBarrier(Group& group, std::chrono::milliseconds timeout, bool names_all) {
  const std::shared_ptr<Connection> connection = group.connection();
  try {
    if (group.rank() == 0) return Monitor(connection->session, timeout, names_all);
    // Rank 0 knows more, so it gets the time to fail first.
    Report(connection->session.world(), timeout + group.timeout());
  } catch (const tutti::Error& error) {
    std::rethrow_exception(group.Translate(error));
  }
}

}  // namespace tutti_torch
