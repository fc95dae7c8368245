// How reports, errors and timelines name things.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coll/ml/run/descriptor.h"
#include "coll/sched/scheduled_request.h"
#include "comm/native_call.h"
#include "comm/point_to_point.h"

namespace tutti::core {

// "MPI_Iallreduce #812 on MPI_COMM_WORLD", "receive on world". Calls count from 1.
std::string TitleOf(const ScheduledRequest& request);

// "MPI_Ibcast #811". Empty before the first call.
std::string LastCallOn(const CollectiveContext& context);

// "root 0, sum, 100 double", "from rank 2, tag 7, 1 int32".
std::string ArgumentsOf(const ScheduledRequest& request);

// " at Solve() (app+0x11a9)", where addr2line takes the part in brackets. Empty for null.
std::string AtSite(const void* site);
// "MPI_Recv (from rank 1, tag 7) on MPI_COMM_WORLD at main (app+0x11a9)".
std::string TitleOf(const NativeCall& call);
// The rank of the world that the call waits for, if that is known.
std::optional<int> AwaitedBy(const NativeCall& call);

// "100 double", "48 bytes of mixed elements".
std::string NameData(size_t bytes, Element element);

// Null for a request of another kind.
inline const Descriptor* AsCollective(const ScheduledRequest& request) {
  return request.kind() == RequestKind::kCollective ? static_cast<const Descriptor*>(&request)
                                                    : nullptr;
}

inline const MessageRequest* AsMessage(const ScheduledRequest& request) {
  return request.kind() == RequestKind::kPointToPoint ? static_cast<const MessageRequest*>(&request)
                                                      : nullptr;
}

}  // namespace tutti::core
