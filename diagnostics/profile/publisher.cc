#include "diagnostics/profile/publisher.h"

#include <cerrno>

#include "base/float_mode.h"
#include "base/hash.h"
#include "diagnostics/profile/profile_html.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/profile/summary.h"
#include "diagnostics/report/output_file.h"

namespace tutti::core {
namespace {

Buffer BytesAt(const void* start, size_t bytes) {
  return {start, bytes, &Datatype::Of(Element::kByte)};
}

void WriteOrComplain(const std::string& path, std::string (*format)(const Profile&),
                     const Profile& profile) {
  if (path.empty()) return;
  if (const absl::Status status = WriteFile(path, format(profile)); !status.ok())
    Notify(MessageOf(status));
}

}  // namespace

absl::Status CheckProfileFiles(const Settings& settings) {
  for (const std::string& path : {settings.profile_json, settings.profile_html}) {
    const absl::Status status =
        path.empty() ? absl::OkStatus() : CheckWritable(FillPlaceholders(path));
    if (!status.ok()) return Error(Fault::kSetting, "the profile: " + MessageOf(status));
  }
  if (settings.profile_json.empty() || !IsSameFile(settings.profile_json, settings.profile_html))
    return absl::OkStatus();
  return Error(Fault::kSetting, "the profile's JSON and its page cannot be the same file");
}

ProfilePublisher::ProfilePublisher(Engine& engine, std::string native_mpi)
    : engine_(engine),
      everybody_(engine.Adopt(engine.world().team().world_ranks(), HashText("profile"))),
      native_mpi_(std::move(native_mpi)),
      date_(UtcNow()),
      json_path_(AbsolutePath(FillPlaceholders(engine.settings().profile_json))),
      html_path_(AbsolutePath(FillPlaceholders(engine.settings().profile_html))) {
  everybody_->context().internal = true;
  everybody_->SetName("the profile's communicator");
}

Profile ProfilePublisher::EmptyProfile() const {
  return {.program = program_invocation_short_name,
          .ranks = everybody_->size(),
          .hosts = everybody_->team().shape().hosts,
          .network = engine_.network() ? NameOf(*engine_.network()) : "",
          .date = date_,
          .tutti_version = RELEASE_VERSION,
          .native_mpi = native_mpi_};
}

absl::Status ProfilePublisher::Transfer(const absl::StatusOr<Request*>& request) {
  if (!request.ok()) return request.status();
  engine_.scheduler().WaitUntil([&] { return !(*request)->pending(); });
  absl::Status status = (*request)->status();
  (*request)->Retire();
  return status;
}

// Along a binomial tree, so that no rank holds more than two profiles.
absl::Status ProfilePublisher::SumUp(Profile& profile) {
  Communicator& all = *everybody_;
  int distance = 1;
  for (; distance < all.size() && (all.rank() & distance) == 0; distance *= 2) {
    const int child = all.rank() + distance;
    if (child >= all.size()) continue;
    size_t size = 0;
    absl::Status status =
        Transfer(all.Receive(BytesAt(&size, sizeof size), child, 0, Persistence::kOnce));
    std::string bytes(size, '\0');
    status.Update(Transfer(all.Receive(BytesAt(bytes.data(), size), child, 0, Persistence::kOnce)));
    if (!status.ok()) return status;
    ByteReader reader(bytes);
    profile.Add(Profile::ReadFrom(reader));
  }
  if (all.rank() == 0) return absl::OkStatus();
  ByteWriter writer;
  profile.WriteTo(writer);
  const size_t size = writer.bytes().size();
  const int parent = all.rank() - distance;
  absl::Status status =
      Transfer(all.Send(BytesAt(&size, sizeof size), parent, 0, Persistence::kOnce));
  status.Update(
      Transfer(all.Send(BytesAt(writer.bytes().data(), size), parent, 0, Persistence::kOnce)));
  return status;
}

void ProfilePublisher::Publish(Profile own) {
  const absl::Status status = SumUp(own);
  if (everybody_->rank() != 0) return;
  if (!status.ok()) return Notify("there is no profile: " + MessageOf(status));
  const auto no_traps = ScopedFloatMode::NoTraps();
  Notify(FormatProfileText(own));
  WriteOrComplain(json_path_, FormatProfileJson, own);
  WriteOrComplain(html_path_, FormatProfileHtml, own);
}

}  // namespace tutti::core
