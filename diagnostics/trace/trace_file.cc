#include "diagnostics/trace/trace_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/error.h"
#include "base/file_limit.h"
#include "diagnostics/report/json_string.h"

namespace tutti::core {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::string_view kClosing = "\n]}\n";
constexpr size_t kMaxBytesUnwritten = 256 << 10;
constexpr size_t kMaxFile = size_t{1} << 30;

}  // namespace

absl::StatusOr<TraceFile> TraceFile::Create(const std::string& folder, int rank,
                                            const std::string& host) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const std::string path = absl::StrCat(folder, "/rank-", rank, ".json");
  FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666));
  if (!file) {
    return Error(Fault::kSetting, MessageOf(ErrnoError("TUTTI_TRACE: cannot write " + path)) +
                                      "; give a folder that you may write to");
  }
  TraceFile trace(std::move(file), path);
  trace.unwritten_ =
      absl::StrFormat(R"({"otherData":{"format":%d},"displayTimeUnit":"ns","traceEvents":[)"
                      "\n"
                      R"({"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}})",
                      kFormatVersion, rank, JsonString(absl::StrCat("rank ", rank, " on ", host)));
  trace.Flush();
  return trace;
}

TraceFile::TraceFile(FileDescriptor file, std::string path)
    : file_(std::move(file)),
      path_(std::move(path)),
      max_bytes_(std::min(MaxFileBytes(), kMaxFile)) {}

void TraceFile::Add(std::string_view event) {
  if (!file_) return;
  unwritten_.append(",\n").append(event);
  if (unwritten_.size() >= kMaxBytesUnwritten) Flush();
}

void TraceFile::Flush() {
  if (unwritten_.empty()) return;
  if (WriteAtEnd(unwritten_.append(kClosing))) {
    written_ += unwritten_.size() - kClosing.size();
  } else {
    Notify(MessageOf(ErrnoError("warning: the timeline in " + path_ + " ends early")));
    if (written_ != 0 && WriteAtEnd(kClosing)) {
      std::ignore = ftruncate(file_.get(), static_cast<off_t>(written_ + kClosing.size()));
    }
    file_ = {};
  }
  unwritten_.clear();
}

bool TraceFile::WriteAtEnd(std::string_view text) const {
  errno = EFBIG;
  if (written_ + text.size() > max_bytes_) return false;
  for (size_t done = 0; done < text.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(
        file_.get(), text.data() + done, text.size() - done, static_cast<off_t>(written_ + done)));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace tutti::core
