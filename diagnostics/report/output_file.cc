#include "diagnostics/report/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "base/file_descriptor.h"

namespace tutti::core {
namespace {

namespace fs = std::filesystem;

// With symbolic links followed, so that the file is replaced and not the link.
fs::path Resolved(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

std::string OwnHostName() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return name;
}

// The scheduler's name for the job, or else the launcher's.
std::string JobName() {
  for (const char* variable :
       {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID", "PMIX_NAMESPACE"}) {
    const char* name = std::getenv(variable);
    if (name != nullptr && *name != '\0') return absl::StrReplaceAll(name, {{"/", "_"}});
  }
  return "0";
}

// Jobs on other hosts may write to the same folder.
fs::path DraftFor(const fs::path& target) {
  return target.parent_path() / (".tutti-draft-" + OwnHostName() + "-" + std::to_string(getpid()));
}

bool WriteAll(const fs::path& path, int flags, std::string_view text) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666));
  while (file && !text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), text.data(), text.size()));
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return static_cast<bool>(file);
}

absl::Status Refusal(const std::string& path) {
  return Error(Fault::kArgument, MessageOf(ErrnoError("cannot write " + path)));
}

}  // namespace

bool IsStream(const std::string& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

absl::Status CheckWritable(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error) || path.ends_with('/')) {
    return Error(Fault::kArgument, "cannot write " + path + ": it is a folder; name a file");
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) return Refusal(path);
  if (IsStream(path)) return absl::OkStatus();
  const fs::path draft = DraftFor(Resolved(path));
  absl::Status status = WriteAll(draft, O_CREAT | O_EXCL, "\n") ? absl::OkStatus() : Refusal(path);
  unlink(draft.c_str());
  return status;
}

absl::Status WriteFile(const std::string& path, const std::string& text) {
  const std::string action = "cannot write " + path;
  if (IsStream(path)) return WriteAll(path, 0, text) ? absl::OkStatus() : ErrnoError(action);
  const fs::path target = Resolved(path);
  const fs::path draft = DraftFor(target);
  if (WriteAll(draft, O_CREAT | O_EXCL, text)) {
    std::error_code error;
    const fs::file_status old = fs::status(target, error);
    if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
    if (std::rename(draft.c_str(), target.c_str()) == 0) return absl::OkStatus();
  }
  absl::Status failure = ErrnoError(action);
  unlink(draft.c_str());
  return failure;
}

bool IsSameFile(const std::string& one, const std::string& other) {
  return !IsStream(one) && Resolved(one) == Resolved(other);
}

std::string FillPlaceholders(const std::string& path) {
  return absl::StrReplaceAll(path, {{"{job}", JobName()},
                                    {"{program}", program_invocation_short_name},
                                    {"{host}", OwnHostName()},
                                    {"{pid}", std::to_string(getpid())}});
}

std::string AbsolutePath(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  return error || path.empty() ? path : absolute.string();
}

}  // namespace tutti::core
