// A file in the JSON trace format that Perfetto and Chrome open. Each write puts the closing
// brackets after its events, so the file is whole even if the process is killed between two.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/file_descriptor.h"

namespace tutti::core {

class TraceFile {
 public:
  // Makes the folder if need be, and replaces FOLDER/rank-RANK.json.
  static absl::StatusOr<TraceFile> Create(const std::string& folder, int rank,
                                          const std::string& host);

  // Takes one JSON object.
  void Add(std::string_view event);
  // If the file cannot take more, this warns once, and later events are dropped.
  void Flush();

 private:
  TraceFile(FileDescriptor file, std::string path);
  bool WriteAtEnd(std::string_view text) const;

  FileDescriptor file_;
  std::string path_;
  size_t max_bytes_;
  size_t written_ = 0;  // Without the closing brackets.
  std::string unwritten_;
};

}  // namespace tutti::core
