// What a communicator's ranks have said about one stuck call, and whom that blames.
#pragma once

#include <map>
#include <string>

#include "diagnostics/watchdog/control_message.h"
#include "topo/survey.h"

namespace tutti::core {

struct Inquiry {
  bool all_answered() const { return answers.size() == alarm.ranks.size(); }

  // False if the call has ended meanwhile, or if another rank inquired first. A long wait in the
  // native MPI is common, so that counts only in a cycle, or if all ranks are in one.
  bool IsWorthReporting() const;

  // "MPI_Iallreduce #812 on MPI_COMM_WORLD has waited 300 s: rank 2 (host n07) has not ..."
  std::string Finding(const Layout& layout) const;

  uint64_t HashOfCalls() const;

  ControlMessage alarm;
  std::map<int, ControlMessage> answers;  // By rank.
};

}  // namespace tutti::core
