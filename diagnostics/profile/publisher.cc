#include "diagnostics/profile/publisher.h"

#include <algorithm>
#include <cerrno>

#include "base/float_mode.h"
#include "base/hash.h"
#include "base/site_file.h"
#include "diagnostics/profile/profile_html.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/profile/summary.h"
#include "diagnostics/report/output_file.h"

namespace tutti::core {
namespace {

// A quarter of the run so far lies between two writes, within these limits.
constexpr Duration kMinInterimInterval = std::chrono::seconds(1);
constexpr Duration kMaxInterimInterval = std::chrono::minutes(1);

size_t CountChildren(int rank, int ranks) {
  size_t count = 0;
  for (int distance = 1; rank + distance < ranks && (rank & distance) == 0; distance *= 2) ++count;
  return count;
}

// Only the last write goes to a stream, and only its failure is worth a message.
void WriteReport(const std::string& path, std::string (*format)(const Profile&),
                 const Profile& profile) {
  if (path.empty() || (!profile.finished && IsStream(path))) return;
  const absl::Status status = WriteFile(path, format(profile));
  if (!status.ok() && profile.finished) Notify(MessageOf(status));
}

}  // namespace

absl::Status CheckProfileFiles(const Settings& settings) {
  constexpr char kJson[] = "TUTTI_PROFILE_JSON";
  constexpr char kHtml[] = "TUTTI_PROFILE_HTML";
  for (const auto& [name, path] :
       {std::pair{+kJson, settings.profile_json}, {kHtml, settings.profile_html}}) {
    const absl::Status status =
        path.empty() ? absl::OkStatus() : CheckWritable(FillPlaceholders(path));
    if (!status.ok())
      return Blame(Error(Fault::kSetting, "the profile: " + MessageOf(status)), settings, {name});
  }
  if (settings.profile_json.empty() || !IsSameFile(settings.profile_json, settings.profile_html))
    return absl::OkStatus();
  return Blame(Error(Fault::kSetting, "the profile's JSON and its page cannot be the same file"),
               settings, {kJson, kHtml});
}

ProfilePublisher::ProfilePublisher(Engine& engine, std::string native_mpi)
    : engine_(engine),
      everybody_(engine.Adopt(engine.world().team().world_ranks(), HashText("profile"))),
      native_mpi_(std::move(native_mpi)),
      date_(UtcNow()),
      json_path_(AbsolutePath(FillPlaceholders(engine.settings().profile_json))),
      html_path_(AbsolutePath(FillPlaceholders(engine.settings().profile_html))),
      channel_(engine.messenger(), "the profile's sums", SIZE_MAX),
      children_(CountChildren(everybody_->rank(), everybody_->size())) {
  everybody_->context().internal = true;
  everybody_->SetName("the profile's communicator");
  engine.scheduler().AddPeriodicTask(*this);
}

ProfilePublisher::~ProfilePublisher() { engine_.scheduler().RemovePeriodicTask(*this); }

bool ProfilePublisher::HoldsOnAnyRank(bool own) const {
  int64_t any = own;
  everybody_
      ->Run({.collective = Collective::kAllreduce,
             .in_place = true,
             .receive = {&any, 1, &Datatype::Of(Element::kInt64)},
             .operation = &Operation::Of(Operator::kMax),
             .name = "profile"})
      .IgnoreError();
  return any != 0;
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

void ProfilePublisher::WriteNowAndThen(std::function<Profile()> so_far) {
  so_far_ = std::move(so_far);
  if (HoldsOnAnyRank(everybody_->rank() == 0 && has_files()))
    next_interim_ = Clock::now() + kMinInterimInterval;
}

void ProfilePublisher::HearChildren() {
  for (const auto& [child, bytes] : channel_.Collect()) {
    ByteReader reader(bytes);
    if (!news_.contains(child) || !news_[child].finished) news_[child] = Profile::ReadFrom(reader);
  }
}

void ProfilePublisher::AddChildren(Profile& profile) {
  for (const auto& [child, sum] : news_) profile.Add(sum);
  // A child that has finished sends no more.
  std::erase_if(news_, [](const auto& entry) { return !entry.second.finished; });
}

void ProfilePublisher::SendUp(const Profile& profile) {
  ByteWriter writer;
  profile.WriteTo(writer);
  const int rank = everybody_->rank();
  channel_.Send(rank & (rank - 1), writer.bytes());
}

void ProfilePublisher::WriteFiles(const Profile& profile) const {
  WriteReport(json_path_, FormatProfileJson, profile);
  WriteReport(html_path_, FormatProfileHtml, profile);
}

void ProfilePublisher::RunPeriodicTask(Instant now) {
  if (now < next_interim_ || !engine_.messenger().failure().ok()) return;
  const auto no_traps = ScopedFloatMode::NoTraps();
  HearChildren();
  if (news_.size() < children_ || !channel_.idle()) return;
  next_interim_ = now + std::clamp((now - start_) / 4, kMinInterimInterval, kMaxInterimInterval);
  Profile sum = so_far_();
  sum.finished = false;
  std::vector<StretchPair> pairs = sum.stretches.pairs;
  AddChildren(sum);
  // The ranks looked at different moments, so their pairs do not line up. But their stretches end
  // together, so one rank's can stand for all.
  for (StretchPair& pair : pairs) {
    pair.tutti_seconds *= sum.ranks;
    pair.native_seconds *= sum.ranks;
  }
  sum.stretches.pairs = std::move(pairs);
  everybody_->rank() == 0 ? WriteFiles(sum) : SendUp(sum);
}

void ProfilePublisher::Publish(Profile own) {
  StopWriting();
  const auto no_traps = ScopedFloatMode::NoTraps();
  const auto settle = [this] {
    engine_.scheduler().WaitUntil([this] {
      if (!engine_.messenger().failure().ok()) return true;
      HearChildren();
      const auto has_finished = [](const auto& entry) { return entry.second.finished; };
      return news_.size() == children_ && std::ranges::all_of(news_, has_finished) &&
             channel_.idle();
    });
    return engine_.messenger().failure();
  };
  if (const absl::Status status = settle(); !status.ok()) {
    if (everybody_->rank() == 0) Notify("the profile is not complete: " + MessageOf(status));
    return;
  }
  AddChildren(own);
  if (everybody_->rank() != 0) {
    SendUp(own);
    return settle().IgnoreError();
  }
  if (engine_.settings().quiet != Toggle::kOn || !has_files()) Notify(FormatProfileText(own));
  WriteFiles(own);
}

}  // namespace tutti::core
