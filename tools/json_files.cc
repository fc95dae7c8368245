#include "tools/json_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "diagnostics/report/output_file.h"

namespace tutti::core {

absl::StatusOr<std::vector<std::string>> ListJsonFiles(const std::vector<std::string>& paths,
                                                       const std::string& output) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    std::set<std::string> found;
    for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      if (entry->path().extension() == ".json" && entry->is_regular_file(error))
        found.insert(entry->path());
    }
    if (error) return Error(Fault::kArgument, "cannot read " + path + ": " + error.message());
    if (found.empty()) return Error(Fault::kArgument, path + " holds no file named *.json");
    files.insert(files.end(), found.begin(), found.end());
  }
  std::set<fs::path> seen;
  std::erase_if(files, [&](const std::string& file) {
    const fs::path real = fs::canonical(file, error);
    return !error && !seen.insert(real).second;
  });
  if (output.empty()) return files;
  if (seen.contains(fs::canonical(output, error)))
    return Error(Fault::kArgument, "the output would overwrite the input " + output);
  if (absl::Status status = CheckWritable(output); !status.ok()) return status;
  return files;
}

}  // namespace tutti::core
