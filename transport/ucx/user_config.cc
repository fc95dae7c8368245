#include "transport/ucx/user_config.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "transport/ucx/library.h"

namespace tutti::core {
namespace {

// UCX has no call that says where a value came from. Later folders override earlier ones.
std::vector<std::filesystem::path> ConfigFolders() {
  std::vector<std::filesystem::path> folders = {"/etc/ucx"};
  if (Dl_info library; dladdr(reinterpret_cast<void*>(ucx.ucs_status_string), &library) != 0) {
    const std::filesystem::path etc =
        std::filesystem::path(library.dli_fname).parent_path() / "../etc";
    folders.insert(folders.end(), {etc, etc / "ucx"});
  }
  for (const char* variable : {"HOME", "UCX_CONFIG_DIR"}) {
    if (const char* folder = std::getenv(variable)) folders.emplace_back(folder);
  }
  folders.emplace_back(".");
  return folders;
}

}  // namespace

std::optional<std::string> UserSetting(const std::string& name) {
  const std::string variable = "UCX_" + name;
  if (const char* value = std::getenv(variable.c_str())) return value;
  std::optional<std::string> found;
  for (const std::filesystem::path& folder : ConfigFolders()) {
    std::ifstream file(folder / "ucx.conf");
    for (std::string line; std::getline(file, line);) {
      const std::pair<std::string, std::string> entry =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      if (absl::StripAsciiWhitespace(entry.first) != variable) continue;
      found = std::string(absl::StripAsciiWhitespace(entry.second));
    }
  }
  return found;
}

}  // namespace tutti::core
