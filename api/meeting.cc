#include "api/meeting.h"

#include <algorithm>
#include <list>
#include <map>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "api/errors.h"
#include "base/bytes.h"

namespace tutti::detail {
namespace {

constexpr std::chrono::milliseconds kMeetingTurn(2);
constexpr std::chrono::milliseconds kLongestMeeting = std::chrono::years(100);  // Fits a Duration.

struct Greeting {
  uint64_t from = 0;
  uint64_t to = 0;
};

std::string Absence(const RosterState& roster, const std::string& member) {
  return absl::StrCat("timed out: member ",
                      std::ranges::find(roster.members, member) - roster.members.begin(),
                      " of the roster (host ", Contact(member).host,
                      ") has not come, and is not known to have ended");
}

// What the leader knows of a later member.
class Guest {
 public:
  Guest(size_t place, const std::string& handle) : place_(place), contact_(handle) {}

  size_t place() const { return place_; }
  bool has_come() const { return static_cast<bool>(line_); }
  Line& line() { return line_; }

  // Whether it has come or ended.
  bool IsSettled() {
    if (line_ && line_.HasNews()) line_ = {};  // It has given up, or died since.
    if (line_ || ended_) return true;
    if (watch_ && !watch_.HasNews()) return false;
    ended_ = watch_ && watch_.WasRefused();
    watch_ = ended_ ? Line() : Line::Dial(contact_);
    return ended_;
  }

  void Come(Line line) {
    line_ = std::move(line);
    watch_ = {};
  }

 private:
  size_t place_;
  Contact contact_;
  Line line_;
  Line watch_;  // Waits in the member's queue, where the end of its process resets it.
  bool ended_ = false;
};

// Gives the guests the lines on which they have greeted, and hangs up on strangers.
void HearGreetings(std::list<Line>& callers, uint64_t own_token,
                   std::map<uint64_t, Guest>& guests) {
  callers.remove_if([&](Line& caller) {
    if (!caller.HasNews()) return false;
    Greeting greeting;
    if (caller.Receive(std::as_writable_bytes(std::span(&greeting, 1)), core::Clock::now()) &&
        greeting.to == own_token && guests.contains(greeting.from)) {
      guests.at(greeting.from).Come(std::move(caller));
    }
    return true;
  });
}

}  // namespace

Meeting::Meeting(RosterState& roster, std::chrono::milliseconds timeout)
    : roster_(roster), timeout_(std::clamp(timeout, {}, kLongestMeeting)) {
  if (timeout.count() <= 0) Refuse("Session", "the timeout must be positive");
  const core::Instant deadline = core::Clock::now() + timeout_;
  // Earlier meetings have left calls in the queue. Whoever still means it calls again.
  while (Line::Accept(roster_.listener)) continue;
  for (int place = 0; place < rank(); ++place) {
    if (Follow(roster_.members[place], deadline)) return;
  }
  Lead(deadline);
}

int Meeting::rank() const {
  return static_cast<int>(std::ranges::find(roster_.members, roster_.handle) -
                          roster_.members.begin());
}

// False if that member has ended.
bool Meeting::Follow(const std::string& leader, core::Instant deadline) {
  const Contact contact(leader);
  const Greeting greeting = {Contact(roster_.handle).token, contact.token};
  for (; core::Clock::now() < deadline; std::this_thread::sleep_for(kMeetingTurn)) {
    Line line = Line::Dial(contact);
    if (!line.Send(std::as_bytes(std::span(&greeting, 1)), deadline)) {
      if (line && line.WasRefused()) return false;
    } else if (const auto verdict = line.ReceiveText(deadline + timeout_)) {
      // The wait is twice as long, since a leader that came in time knows better who is missing.
      lines_.push_back(std::move(line));
      Adopt(*verdict);
      return true;
    }
  }
  throw Error(Error::Kind::kPeerFailed, Absence(roster_, leader));
}

void Meeting::Lead(core::Instant deadline) {
  std::map<uint64_t, Guest> guests;  // By token.
  std::vector<Guest*> in_order;
  for (size_t place = rank() + 1; place < roster_.members.size(); ++place) {
    const std::string& member = roster_.members[place];
    in_order.push_back(&guests.try_emplace(Contact(member).token, place, member).first->second);
  }
  std::list<Line> callers;
  std::string complaint;
  for (; complaint.empty(); std::this_thread::sleep_for(kMeetingTurn)) {
    while (Line caller = Line::Accept(roster_.listener)) callers.push_back(std::move(caller));
    HearGreetings(callers, Contact(roster_.handle).token, guests);
    const Guest* missing = nullptr;
    for (Guest* guest : in_order) {
      if (!guest->IsSettled() && missing == nullptr) missing = guest;
    }
    if (missing == nullptr) break;
    if (core::Clock::now() > deadline)
      complaint = Absence(roster_, roster_.members[missing->place()]);
  }

  std::vector<std::string> members = {roster_.handle};
  std::vector<int> job_ranks = {roster_.job_ranks[rank()]};
  for (Guest* guest : in_order) {
    if (!guest->has_come()) continue;
    members.push_back(roster_.members[guest->place()]);
    job_ranks.push_back(roster_.job_ranks[guest->place()]);
    lines_.push_back(std::move(guest->line()));
  }
  const std::string verdict = core::ByteWriter().Put(complaint, members, job_ranks).bytes();
  // If one of these lines fails, so does the first allgather.
  for (Line& line : lines_) line.SendText(verdict, core::Clock::now() + timeout_);
  Adopt(verdict);
}

void Meeting::Adopt(const std::string& verdict) {
  std::string complaint;
  std::vector<std::string> members;
  std::vector<int> job_ranks;
  if (!core::ByteReader(verdict).Get(complaint, members, job_ranks) ||
      std::ranges::count(members, roster_.handle) != 1) {
    complaint = "another program answered on the port of a member of the roster";
  }
  if (!complaint.empty()) throw Error(Error::Kind::kPeerFailed, complaint);
  roster_.members = std::move(members);
  roster_.job_ranks = std::move(job_ranks);
}

void Meeting::Allgather(std::span<const std::byte> mine, std::span<std::byte> all,
                        std::span<const size_t> sizes) {
  const core::Instant deadline = core::Clock::now() + timeout_;
  const auto expect = [&](bool done, size_t peer) {
    if (done) return;
    broken_ = true;
    lines_.clear();  // So that the others fail too.
    throw Error(Error::Kind::kPeerFailed, absl::StrCat("rank ", peer, " has left or is silent"));
  };
  expect(!broken_, 0);
  if (rank() != 0)
    return expect(lines_[0].Send(mine, deadline) && lines_[0].Receive(all, deadline), 0);
  std::ranges::copy(mine, all.begin());
  for (size_t peer = 1, offset = sizes[0]; peer < sizes.size(); offset += sizes[peer++]) {
    expect(lines_[peer - 1].Receive(all.subspan(offset, sizes[peer]), deadline), peer);
  }
  for (size_t peer = 1; peer < sizes.size(); ++peer) {
    expect(lines_[peer - 1].Send(all, deadline), peer);
  }
}

}  // namespace tutti::detail
