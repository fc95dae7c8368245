// The log file and the journal, with no engine.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <random>

#include "base/error.h"
#include "replay/layer.h"
#include "tests/replay/scratch.h"
#include "tests/request/manual_request.h"

namespace tutti::core::replay {
namespace {

using Lines = std::vector<std::string>;

constexpr Header kHeader = {.ranks = 1};

absl::StatusOr<Reader> Parse(const std::string& bytes) {
  return Reader::Parse(std::as_bytes(std::span(bytes)));
}

Lines LinesOf(Reader reader) {
  Lines lines;
  while (const std::optional<Event> event = reader.Next()) lines.push_back(Describe(*event));
  return lines;
}

class Log : public testing::Test {
 protected:
  Writer NewWriter() const { return Writer::Create(folder_, kHeader).value(); }
  Reader Read() const { return Reader::Open(folder_, 0).value(); }
  std::string Bytes() const { return test::ContentOf(LogPath(folder_, 0)); }

  // Numbers of every length.
  static Lines Fill(Writer& writer, int count) {
    Lines lines;
    for (int i = 0; i < count; ++i) {
      const Outcome outcome = {Tick{1} << i % 64, i, -i, ~uint64_t{0} >> i % 64, i % 2 == 0, i};
      writer.Append(outcome);
      lines.push_back(Describe(outcome));
    }
    return lines;
  }

  Lines WriteFinished() const {
    Writer writer = NewWriter();
    Lines lines = Fill(writer, 60);
    writer.Finish();
    lines.push_back(Describe(End{}));
    return lines;
  }

  const std::string folder_ = test::NewFolder();
};

TEST_F(Log, HasEveryEventWhileItIsStillOpen) {
  Writer writer = NewWriter();
  const Lines written = Fill(writer, 30'000);
  EXPECT_FALSE(Read().torn());
  EXPECT_EQ(LinesOf(Read()), written);
}

TEST_F(Log, HasEachRepeatedEventAtOnceAndInLittleSpace) {
  Writer writer = NewWriter();
  std::mt19937 random(1);
  Lines written;
  const auto append = [&](const auto& event) {
    writer.Append(event);
    written.push_back(Describe(event));
    if (written.size() < 1000) {
      ASSERT_FALSE(Read().torn());
      ASSERT_EQ(LinesOf(Read()).size(), written.size());
    }
  };
  for (Tick clock = 1; clock < 5000; ++clock) {
    const auto spair_buffer = [&] {
      return static_cast<int>(random() % 200 == 0 ? random() % 70 : 0);
    };
    append(CallEvent{Action::kSend, spair_buffer(), spair_buffer(), spair_buffer()});
    append(Outcome{clock + spair_buffer(), spair_buffer() - 1, spair_buffer(), 8U + spair_buffer(),
                   spair_buffer() != 0, spair_buffer()});
  }
  writer.Finish();
  written.push_back(Describe(End{}));
  EXPECT_EQ(LinesOf(Read()), written);
  EXPECT_LT(Bytes().size(), 2 * written.size());
}

TEST_F(Log, CutAnywhereKeepsTheBlocksBeforeTheCut) {
  const Lines written = WriteFinished();
  const std::string bytes = Bytes();
  size_t kept = 0;
  for (size_t length = sizeof(Header); length <= bytes.size(); ++length) {
    const std::string cut = bytes.substr(0, length);
    const Lines lines = LinesOf(Parse(cut).value());
    ASSERT_GE(lines.size(), kept);
    kept = lines.size();
    ASSERT_EQ(lines, Lines(written.begin(), written.begin() + kept));
  }
  EXPECT_EQ(kept, written.size());
  EXPECT_TRUE(Parse(bytes.substr(0, bytes.size() - 1)).value().torn());
}

TEST_F(Log, WithAnyByteChangedIsRefusedOrTorn) {
  WriteFinished();
  const std::string bytes = Bytes();
  for (size_t position = 0; position < bytes.size(); ++position) {
    std::string damaged = bytes;
    damaged[position] ^= static_cast<char>(1 << position % 8);
    const absl::StatusOr<Reader> reader = Parse(damaged);
    const bool in_last_block = position / kBlockBytes == bytes.size() / kBlockBytes;
    ASSERT_TRUE(in_last_block ? reader.ok() && reader->torn() : !reader.ok()) << position;
  }
}

TEST_F(Log, OfANewerVersionIsRefusedByName) {
  WriteFinished();
  std::string bytes = Bytes();
  bytes[offsetof(Header, version)] = 4;
  EXPECT_EQ(MessageOf(Parse(bytes).status()),
            "has format version 4, but this release reads only versions 2 to 3");
}

TEST_F(Log, ThatCannotGrowStopsTheRunAndStaysSound) {
  const auto overflow = [&] {
    const rlimit limit = {300'000, 300'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    Writer writer = NewWriter();
    Fill(writer, 30'000);
  };
  EXPECT_EXIT(overflow(), testing::ExitedWithCode(1), "cannot extend .*rank-0.log");
  EXPECT_GT(LinesOf(Read()).size(), 5000);
}

TEST_F(Log, HasAnOlderWildcardsMatchBeforeAMessageThatItWouldHaveFitted) {
  Journal recording(kHeader, NewWriter());
  std::array<Activity, 3> receives = {{{{Action::kReceive, kAny, 8}},
                                       {{Action::kReceive, kAny, kAny}},
                                       {{Action::kReceive, 2, 7}}}};
  for (Activity& receive : receives) recording.Begin(receive);
  int peeks = 0;
  recording.Watch(receives[0], [] { return std::optional<Outcome>(); });
  recording.Watch(receives[1], [&] {
    return ++peeks < 5 ? std::nullopt : std::optional(Outcome{.source = 3, .tag = 9});
  });
  Outcome outcome = {.source = 2, .tag = 7};
  recording.Conclude(receives[2], outcome);

  Journal replay(Read(), false);
  EXPECT_EQ(replay.Begin(receives[0]), kAny);
  EXPECT_EQ(replay.Begin(receives[1]), 3);
  EXPECT_EQ(replay.Begin(receives[2]), 2);
}

// Stands for timing: a test finds nothing `delay` times, and then the request at `favourite`.
class Chance final : public CompletionTable {
 public:
  Chance(int delay, int favourite) : delay_(delay), favourite_(favourite) {}

  int Complete(CompletionCall call, Requests requests, std::span<int> indices) override {
    if (!call.waits && delay_-- > 0) return kNoneComplete;
    if (call.picks()) indices[0] = favourite_;
    static_cast<ManualRequest*>(requests[call.picks() ? favourite_ : 0])->Complete();
    return call.picks() ? 1 : 0;
  }

 private:
  int delay_;
  int favourite_;
};

class CompletionCounter final : public CompletionLayer {
 public:
  using CompletionLayer::CompletionLayer;

  int Complete(CompletionCall call, Requests requests, std::span<int> indices) override {
    const int found = below().Complete(call, requests, indices);
    completions += found >= 0 ? 1 : 0;
    return found;
  }

  int completions = 0;
};

class Stacked : public Log, public testing::WithParamInterface<bool> {
 protected:
  // Returns how many tests found nothing, and what the last one found.
  static std::pair<int, int> Race(Journal& journal, Chance chance) {
    Completion completion(chance);
    std::optional<CompletionCounter> counter;
    if (GetParam()) counter.emplace(completion);
    const JournalLayer layer(completion, journal);
    if (!GetParam()) counter.emplace(completion);
    std::array<ManualRequest, 2> owned;
    const std::array<Request*, 2> requests = {&owned[0], &owned[1]};
    for (Request* request : requests) request->Start();
    std::pair result(0, 0);
    while (completion->Complete({CompletionCall::kAny, false}, requests, {&result.second, 1}) < 0) {
      ++result.first;
    }
    EXPECT_FALSE(requests[result.second]->pending());
    EXPECT_EQ(counter->completions, 1);
    journal.Finish();
    return result;
  }
};

TEST_P(Stacked, LayersBothDoTheirWork) {
  Journal recording(kHeader, NewWriter());
  EXPECT_EQ(Race(recording, {1000, 1}), std::pair(1000, 1));
  EXPECT_EQ(LinesOf(Read()), Lines({"testany: nothing, 1000 times", "testany requests=2", "index 1",
                                    "done", "end of the run"}));
  Journal replay(Read(), false);
  EXPECT_EQ(Race(replay, {3, 0}), std::pair(1000, 1));
}

INSTANTIATE_TEST_SUITE_P(OtherLayerBelow, Stacked, testing::Bool());

}  // namespace
}  // namespace tutti::core::replay
