#include "memory/memory.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "base/file.h"
#include "base/folder.h"
#include "support/errors.h"
#include "support/fake_backend.h"
#include "support/scratch_folder.h"

namespace lamina {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr StepLimits kLimits{.tokens = 64, .outputs = 64, .context = 1 << 24};
constexpr size_t kPlenty = size_t{1} << 30;

struct Settings {
  size_t budget = kPlenty;
  fs::path folder;
  uint64_t folder_bytes = kPlenty;
  std::string identity = "model";
};

// A memory with its back end, as one process has them.
struct Rig {
  explicit Rig(std::string_view kind, const Settings& settings = {})
      : plan(plan_named(kind)),
        backend(plan, kLimits),
        memory(backend, plan, settings.budget, kLimits.tokens,
               settings.folder.empty() ? std::optional<DiskCache>()
                                       : DiskCache(plan, settings.identity, {settings.folder, settings.folder_bytes})) {
  }

  std::vector<float> run(Sequence& sequence) {
    std::vector<float> logits;
    while (sequence.pending() > 0) {
      const size_t count = std::min(memory.longest_run(sequence), kLimits.tokens);
      const Run run = memory.prepare(sequence, count, count == sequence.pending() ? 1 : 0);
      const Outputs outputs = backend.run({&run, 1});
      logits.assign(outputs.data, outputs.data + outputs.rows * outputs.width);
      memory.advance(sequence, count);
    }
    return logits;
  }

  // Returns how many tokens were cached, having checked the answer.
  size_t read(const Tokens& tokens, std::vector<size_t> boundaries = {}) {
    Sequence sequence{.tokens = tokens};
    boundaries.push_back(tokens.size() - 1);
    EXPECT_TRUE(memory.open(sequence, boundaries));
    const size_t cached = sequence.position;
    const std::vector<float> logits = run(sequence);
    memory.close(sequence);
    memory.check();
    FakeBackend cold(plan, kLimits);
    EXPECT_TRUE(logits == run_cold(cold, plan, tokens, {}, kLimits.tokens).back());
    return cached;
  }

  MemoryPlan plan;
  FakeBackend backend;
  Memory memory;
};

Tokens words(size_t count, uint32_t seed = 0) {
  std::mt19937 random(seed);
  return random_tokens(random, count);
}

uint64_t bytes_in(const fs::path& folder) {
  uint64_t bytes = 0;
  for (const auto& entry : fs::directory_iterator(folder)) bytes += entry.file_size();
  return bytes;
}

TEST(Memory, FullLayersResumeAtAnyToken) {
  Rig rig("full");
  rig.read(words(100));
  for (size_t length = 100; length > 0; --length) EXPECT_EQ(rig.read(words(length) + words(3, length)), length);
}

TEST(Memory, ForksShareFullPagesAndCopyAPartlyFilledOne) {
  Rig rig("full", {.budget = 8 * kSlabGranule});
  rig.read(words(100));
  Sequence left{.tokens = words(100) + Tokens{1}};
  Sequence right{.tokens = words(100) + Tokens{2}};
  ASSERT_TRUE(rig.memory.open(left, {}));
  ASSERT_TRUE(rig.memory.open(right, {}));  // apart they would need ten pages
  EXPECT_EQ(rig.memory.used_bytes(), 4 * kSlabGranule);
  rig.run(left);
  rig.run(right);
  EXPECT_EQ(rig.memory.used_bytes(), 6 * kSlabGranule);
  rig.memory.close(left);
  rig.memory.close(right);
  EXPECT_EQ(rig.memory.used_bytes(), 5 * kSlabGranule);
}

TEST(Memory, AWindowHoldsOnlyWhatIsInReach) {
  Rig rig("window");
  Sequence sequence{.tokens = words(5000), .cached = false};
  ASSERT_TRUE(rig.memory.open(sequence, {}));
  rig.run(sequence);
  EXPECT_EQ(rig.memory.used_bytes(), 2 * rig.plan.groups[0].page_bytes);  // positions 4961 to 4999
  EXPECT_LE(rig.backend.peak_bytes, sequence_bytes(rig.plan, 5000, kLimits.tokens));
  rig.memory.close(sequence);
  EXPECT_EQ(rig.memory.used_bytes(), 0);
}

TEST(Memory, SnapshotsThinOutTowardsTheStartOfALongPrompt) {
  Rig rig("recurrent");
  rig.read(words(8192));
  EXPECT_LE(rig.memory.used_bytes(), 10 * slab_cost(rig.plan.state_bytes));
  for (const size_t length : {8100, 7500, 6000, 3000}) {
    EXPECT_GE(rig.read(words(length)) + 256 + (8192 - length) / 2, length);
  }
}

TEST(Memory, EvictsTheLeastRecentlyUsedPagesFromTheirEnd) {
  Rig rig("full", {.budget = 10 * kSlabGranule});
  rig.read(words(128, 1));
  rig.read(words(128, 2));
  rig.read(words(128, 1));
  rig.read(words(128, 3));
  EXPECT_EQ(rig.read(words(128, 1)), 127);
  EXPECT_THAT(rig.read(words(128, 2)), testing::AnyOf(32, 64));
}

TEST(Memory, ASnapshotThatSavesMoreLastsLongerButNotForEver) {
  for (const uint32_t others : {10, 200}) {
    Rig rig("recurrent", {.budget = 6 * slab_cost(plan_named("recurrent").state_bytes)});
    rig.read(words(200));
    for (uint32_t seed = 1; seed <= others; ++seed) rig.read(words(10, seed));
    EXPECT_EQ(rig.read(words(200)), others == 10 ? 199 : 0);
  }
}

TEST(Memory, AVeryLongPathIsFreedWithoutRecursion) {
  Rig rig("recurrent");
  Sequence sequence{.tokens = Tokens(4'000'000)};
  ASSERT_TRUE(rig.memory.open(sequence, {}));
  rig.memory.prepare(sequence, 1, 0);
  rig.memory.advance(sequence, sequence.pending());
  rig.memory.close(sequence);
  EXPECT_GT(rig.memory.used_bytes(), 0);
}

class Disk : public testing::TestWithParam<std::string> {
 protected:
  size_t read_after_restart(const Tokens& tokens) { return Rig(GetParam(), {.folder = folder_}).read(tokens); }

  ScratchFolder scratch_;
  fs::path folder_ = scratch_.path() / "new" / "cache";
};

INSTANTIATE_TEST_SUITE_P(Kinds, Disk, testing::Values("full", "chunk_and_full", "recurrent", "hybrid_with_window"),
                         [](const auto& info) { return info.param; });

TEST_P(Disk, OutlivesARestartForTheSameModelAlone) {
  EXPECT_EQ(read_after_restart(words(300)), 0);
  EXPECT_EQ(read_after_restart(words(300)), 299);
  EXPECT_EQ(read_after_restart(words(400)), 300);
  EXPECT_EQ(Rig(GetParam(), {.folder = folder_, .identity = "another"}).read(words(300)), 0);
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  for (const auto& file : fs::directory_iterator(folder_)) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST_P(Disk, ATurnWritesOnlyWhatIsNew) {
  read_after_restart(words(2000));
  Rig rig(GetParam(), {.folder = folder_});
  size_t written = 0;
  rig.backend.on_save = [&] { ++written; };
  rig.read(words(2010));
  EXPECT_EQ(written,
            2 * (rig.plan.groups.size() + (rig.plan.state_bytes > 0 ? 1 : 0)));  // before and after the last token
}

TEST_P(Disk, AChatOfManyMessagesWritesLittleMoreThanItsPages) {
  std::vector<size_t> boundaries;
  for (size_t edge = 100; edge < 1341; edge += 10) boundaries.push_back(edge);
  Rig(GetParam(), {.folder = folder_}).read(words(1341), {boundaries.begin(), boundaries.end() - 1});
  const MemoryPlan plan = plan_named(GetParam());
  const auto files = [&](const std::string& kind) {
    const auto names = names_in(folder_);
    return std::count_if(names.begin(), names.end(),
                         [&](const std::string& name) { return name.find(kind) != std::string::npos; });
  };
  EXPECT_LE(files("-state"), 12);
  EXPECT_LE(files("-page0"), needs_snapshots(plan) ? 42 + 12 : 43);
  EXPECT_GE(read_after_restart(words(1341)), 1330);
  EXPECT_GE(read_after_restart(words(100) + words(50, 1)), 96);
  EXPECT_GE(read_after_restart(words(1200) + words(50, 1)), 1000);
}

TEST_P(Disk, WarnsOnceOfALimitThatHoldsNothing) {
  testing::internal::CaptureStderr();
  Rig(GetParam(), {.folder = folder_, .folder_bytes = 2048}).read(words(600));
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_THAT(warnings, testing::ContainsRegex("needs .* KiB and the folder may hold 2.* KiB.*--cache-dir-size"));
  EXPECT_EQ(std::count(warnings.begin(), warnings.end(), '\n'), 1);
}

TEST_P(Disk, DamagedFilesAreSkippedWithAWarningAndReplaced) {
  const std::vector<std::function<void(std::string&)>> damages = {
      [](std::string& bytes) { bytes[40] ^= 1; }, [](std::string& bytes) { bytes.pop_back(); },
      [](std::string& bytes) { bytes.clear(); }, [](std::string& bytes) { bytes[14] = '2'; }};
  read_after_restart(words(200));
  for (const auto& damage : damages) {
    for (const std::string& name : names_in(folder_)) {
      std::string bytes = read_bytes(folder_ / name);
      if (!bytes.empty()) damage(bytes);
      scratch_.write(folder_ / name, bytes);
    }
    testing::internal::CaptureStderr();
    EXPECT_EQ(read_after_restart(words(200)), 0);
    EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("damaged"));
    EXPECT_EQ(read_after_restart(words(200)), 199);
  }
}

TEST_P(Disk, StaysWithinItsLimitAndLeavesOtherFilesAlone) {
  const fs::path other = scratch_.write(folder_ / "notes.txt", "");
  const Settings settings{.folder = folder_, .folder_bytes = 200'000};
  for (uint32_t seed = 0; seed < 30; ++seed) {
    Rig(GetParam(), settings).read(words(150, seed));
    ASSERT_LE(bytes_in(folder_), settings.folder_bytes);
  }
  EXPECT_EQ(Rig(GetParam(), settings).read(words(150, 29)), 149);
  EXPECT_EQ(Rig(GetParam(), settings).read(words(150, 0)), 0);
  EXPECT_TRUE(fs::exists(other));
}

TEST_P(Disk, SurvivesWritersThatAreKilledAndOneBesideThem) {
  read_after_restart(words(500));
  for (uint32_t round = 1; round <= 4; ++round) {
    const auto prompt = [&](uint32_t number) { return words(500) + words(100, 1000 * round + number); };
    const size_t files = names_in(folder_).size();
    const pid_t writer = fork();
    ASSERT_GE(writer, 0);
    if (writer == 0) {
      Rig rig(GetParam(), {.folder = folder_});
      for (uint32_t number = 0; number < 1000; ++number) rig.read(prompt(number));
      _exit(0);
    }
    read_after_restart(prompt(0));
    while (names_in(folder_).size() < files + 10 * round) {
      ASSERT_EQ(waitpid(writer, nullptr, WNOHANG), 0) << "the writer has ended too soon";
      usleep(100);
    }
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    testing::internal::CaptureStderr();
    for (uint32_t number = 0; number < 6; ++number) EXPECT_GE(read_after_restart(prompt(number)), 500);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  }
}

TEST_P(Disk, SurvivesADeathInTheMiddleOfAFile) {
  read_after_restart(words(500));
  const auto die_writing = [&] {
    const rlimit half_a_page{.rlim_cur = kSlabGranule / 2, .rlim_max = kSlabGranule / 2};
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    setrlimit(RLIMIT_FSIZE, &half_a_page);
    read_after_restart(words(600));
  };
  EXPECT_EXIT(die_writing(), testing::KilledBySignal(SIGKILL), "");
  testing::internal::CaptureStderr();
  EXPECT_EQ(read_after_restart(words(600)), 500);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(DiskCache, AFolderThatFailsIsAnErrorAtTheStartAndOneWarningLater) {
  const ScratchFolder scratch;
  EXPECT_THAT(error_of([&] { SlabFolder(scratch.write("file", ""), 1); }), HasSubstr("cannot make this folder"));
  Rig rig("full", {.folder = scratch.path() / "cache"});
  fs::remove(scratch.path() / "cache");
  fs::create_directory_symlink(scratch.path() / "nowhere", scratch.path() / "cache");
  testing::internal::CaptureStderr();
  rig.read(words(100));
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_THAT(warnings, HasSubstr("without adding to the disk cache"));
  EXPECT_EQ(std::count(warnings.begin(), warnings.end(), '\n'), 1);
}

// Names and digests were worked out from docs/memory.md with Python's xxhash. If they change, so must the version.
TEST(DiskCache, ReadsAndWritesVersionOneOfTheFormat) {
  const std::map<std::string, std::pair<std::string, std::string>> fixture = {
      {"cae4f80b0dd3be3a5918b68ea8a51899-page0", {"467ab8ceab6aeb3224978eec6c936bcb", "first page"}},
      {"d42284491b824104136772ddaef32776-page0", {"2802539bda8f0fcd9437868dd67fa4d1", "later page"}},
      {"d42284491b824104136772ddaef32776-state", {"fa6c21f9db962c3af4bee99fc14bf17d", "state"}}};
  const ScratchFolder given;
  const ScratchFolder written;
  for (const auto& [name, content] : fixture) {
    std::string bytes = "lamina cache v1\n";
    for (size_t digit = 0; digit < 32; digit += 2)
      bytes += static_cast<char>(std::stoi(content.first.substr(digit, 2), nullptr, 16));
    given.write(name + ".lamina-cache", bytes + content.second);
  }
  const MemoryPlan plan{.groups = {{Reach::all(), 1, 10}}, .state_bytes = 5};
  FakeBackend backend(plan, kLimits);
  Pool pool(backend, kPlenty, [] { return false; });
  Sequence sequence{.salt = {{0.5F}}, .pages = std::vector<PageTable>(1)};
  for (Token token = 0; token < 50; ++token) sequence.tokens.push_back(token);

  DiskCache cache(plan, "fixture", {given.path(), kPlenty});
  ASSERT_EQ(cache.furthest(sequence, 49), 40);
  ASSERT_TRUE(cache.load(sequence, 40, pool));
  DiskCache(plan, "fixture", {written.path(), kPlenty}).save(sequence, 40);
  ASSERT_EQ(names_in(written.path()), names_in(given.path()));
  for (const std::string& name : names_in(given.path()))
    EXPECT_EQ(read_bytes(written.path() / name), read_bytes(given.path() / name));
}

}  // namespace
}  // namespace lamina
