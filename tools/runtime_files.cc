#include "tools/runtime_files.h"

#include <filesystem>

#include "base/error.h"

namespace tutti::core {

absl::StatusOr<std::string> FindThisCommand() {
  std::error_code error;
  const std::filesystem::path command = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return Error(Fault::kSystem, "cannot read /proc/self/exe: " + error.message());
  return command.string();
}

absl::StatusOr<std::string> FindRuntimeFile(const std::string& name) {
  const absl::StatusOr<std::string> command = FindThisCommand();
  if (!command.ok()) return command.status();
  std::error_code error;
  const std::filesystem::path prefix = std::filesystem::path(*command).parent_path().parent_path();
  const std::filesystem::path installed = prefix / "lib/tutti" / name;
  // The other two are in a build tree.
  for (const std::filesystem::path& path :
       {installed, prefix / "mpi" / name, prefix / "bench" / name}) {
    if (std::filesystem::exists(path, error)) return path.string();
  }
  return Error(Fault::kSystem,
               installed.string() + " is missing; install Tutti with `./dev install`");
}

}  // namespace tutti::core
