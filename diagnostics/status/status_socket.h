// How `tutti status` reaches a rank: through an abstract socket, which leaves no file. The rank
// writes its snapshot to whoever connects, if the kernel says that it is the same user or root.
#pragma once

#include <sys/types.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "base/file_descriptor.h"

namespace tutti::core {

inline constexpr char kStatusSocketPrefix[] = "tutti-status-";

FileDescriptor NewStatusSocket();
bool MayInspect(uid_t inspector, uid_t owner);

class StatusServer {
 public:
  // Serves nobody if no socket can be had.
  StatusServer();

  // Answers those who have connected. Never blocks.
  void Serve(absl::FunctionRef<std::string()> describe) const;

 private:
  FileDescriptor listener_;
};

}  // namespace tutti::core
