#include "diagnostics/watchdog/investigator.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxFindings = 8;

}  // namespace

// Of a communicator's stuck calls the earliest is the cause, and the others follow from it.
void Investigator::OnAlarm(ControlMessage alarm, Instant now) {
  if (inquiries_.empty()) deadline_ = now + gathering_;
  const auto [entry, is_new] = inquiries_.try_emplace(alarm.context);
  Inquiry& inquiry = entry->second;
  if (is_new || (!asking_ && alarm.sequence < inquiry.alarm.sequence)) {
    inquiry.alarm = std::move(alarm);
  }
  if (is_new && asking_) {
    Ask(inquiry);
    deadline_ = now + patience_;
  }
}

void Investigator::OnAnswer(int rank, ControlMessage answer) {
  const auto entry = inquiries_.find(answer.context);
  if (entry == inquiries_.end()) return;
  Inquiry& inquiry = entry->second;
  if (answer.sequence == inquiry.alarm.sequence &&
      std::ranges::binary_search(inquiry.alarm.ranks, rank)) {
    inquiry.answers[rank] = std::move(answer);
  }
}

std::optional<std::string> Investigator::Advance(Instant now) {
  if (inquiries_.empty()) return std::nullopt;
  const auto all_answered = [](const auto& entry) { return entry.second.all_answered(); };
  if (asking_ && (now >= deadline_ || std::ranges::all_of(inquiries_, all_answered))) {
    return Conclude();
  }
  if (!asking_ && now >= deadline_) {
    asking_ = true;
    deadline_ = now + patience_;
    for (const auto& [context, inquiry] : inquiries_) Ask(inquiry);
  }
  return std::nullopt;
}

void Investigator::Ask(const Inquiry& inquiry) {
  const ControlMessage question{.kind = ControlMessage::Kind::kQuestion,
                                .context = inquiry.alarm.context,
                                .sequence = inquiry.alarm.sequence};
  for (const int rank : inquiry.alarm.ranks) channel_.Send(rank, question);
}

std::optional<std::string> Investigator::Conclude() {
  asking_ = false;
  std::vector<std::string> findings;
  size_t stuck = 0;
  for (const auto& [context, inquiry] : std::exchange(inquiries_, {})) {
    if (!inquiry.IsWorthReporting()) continue;
    // Native calls are asked about again and again, and the same deadlock is told once.
    const uint64_t calls = inquiry.HashOfCalls();
    if (context == kNativeContext && std::exchange(native_calls_reported_, calls) == calls)
      continue;
    if (++stuck <= kMaxFindings) findings.push_back(inquiry.Finding(layout_));
  }
  if (stuck == 0) return std::nullopt;
  if (stuck > kMaxFindings) {
    findings.push_back(absl::StrCat("calls on ", stuck - kMaxFindings, " more communicators wait"));
  }
  return absl::StrJoin(findings, "\n  and ");
}

}  // namespace tutti::core
