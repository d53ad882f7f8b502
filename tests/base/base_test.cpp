#include <gmock/gmock.h>

#include <cmath>

#include "base/ascii.h"
#include "base/file.h"
#include "base/file_lock.h"
#include "base/folder.h"
#include "base/free_memory.h"
#include "base/growing_file.h"
#include "base/half.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace lamina {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Half, EveryF16MatchesItsDefinitionAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const float value =
        std::ldexp(static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
    ASSERT_EQ(from_f16(bits), value);
    ASSERT_EQ(to_f16(-value), bits | 0x8000);
    const float middle = value + std::ldexp(1.0F, std::max(exponent, 1) - 26);
    ASSERT_EQ(to_f16(middle), bits + bits % 2);
    ASSERT_EQ(to_f16(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(to_f16(std::nextafter(middle, INFINITY)), bits + 1);
  }
  EXPECT_TRUE(std::isnan(from_f16(to_f16(NAN))));
  EXPECT_EQ(from_f16(to_f16(1e9F)), INFINITY);
}

TEST(Half, Bf16TiesGoToEven) {
  EXPECT_EQ(from_bf16(to_bf16(257)), 256);
  EXPECT_EQ(from_bf16(to_bf16(259)), 260);
  EXPECT_TRUE(std::isnan(from_bf16(to_bf16(std::bit_cast<float>(0x7F800001)))));
}

TEST(Quote, KeepsAMessageOnOneShortLine) {
  EXPECT_EQ(quote("a\n\x1B"), R"("a\n\x1b")");
  EXPECT_EQ(quote(std::string(9999, 'x')), '"' + std::string(120, 'x') + "\"...");
}

TEST(Ascii, LowersOnlyItsOwnLetters) { EXPECT_EQ(lower_case("@AIZ[ `az{ É"), "@aiz[ `az{ É"); }

TEST(Files, ReadTextAsPeopleSaveIt) {
  const ScratchFolder folder;
  const auto marked = folder.write("日本 語.txt", "\xEF\xBB\xBFhi\r\n");
  EXPECT_EQ(read_text(marked), "hi\r\n");
  EXPECT_EQ(read_bytes(marked).size(), 7);
  EXPECT_THAT(error_of([&] { read_text(marked, 6); }), HasSubstr("limit of 6 bytes"));
  EXPECT_THAT(error_of([&] { read_text(folder.write("wide", "\xFF\xFEh")); }), HasSubstr("UTF-16"));
  EXPECT_THAT(error_of([&] { read_text(folder.path() / "none"); }), HasSubstr("none: cannot open it"));
}

TEST(Files, ReadAllOfARangeOrFail) {
  const ScratchFolder folder;
  const File file(folder.write("digits", "0123456789"));
  std::string part(3, ' ');
  file.read(7, std::as_writable_bytes(std::span(part)));
  EXPECT_EQ(part, "789");
  EXPECT_THAT(error_of([&] { file.read(8, std::as_writable_bytes(std::span(part))); }), HasSubstr("cut off"));
  EXPECT_THAT(error_of([&] { return File(folder.path()).size(); }), HasSubstr("not a regular file"));
}

TEST(Files, WritingLeavesOnlyTheFinishedFile) {
  const ScratchFolder folder;
  write_atomically(folder.write("secret", "old"), "new", /*secret=*/true);
  EXPECT_EQ(read_bytes(folder.path() / "secret"), "new");
  EXPECT_EQ(status(folder.path() / "secret").permissions(), std::filesystem::perms{0600});

  GrowingFile growing(folder.write("draft", "ab"));
  growing.append("cd");
  EXPECT_EQ(growing.size(), 4);
  growing.finish_as(folder.path() / "final");
  EXPECT_EQ(read_bytes(folder.path() / "final"), "abcd");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("final", "secret"));
}

TEST(Files, AFailedReplacementNamesItsCauseAndLeavesNoDraft) {
  const ScratchFolder folder;
  const auto taken = folder.write("taken/inner", "").parent_path();
  EXPECT_THAT(error_of([&] { write_atomically(taken, "new"); }), HasSubstr("taken: cannot write it: Is a directory"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("taken"));
}

TEST(FileLock, HasOneHolderAtATime) {
  const ScratchFolder folder;
  FileLock second(folder.path() / "lock");
  {
    FileLock first(folder.path() / "lock");
    EXPECT_TRUE(first.try_lock());
    EXPECT_FALSE(second.try_lock());
  }
  EXPECT_TRUE(second.try_lock());
}

TEST(FreeMemory, IsTheLeastThatTheSystemAndAnyControlGroupAllow) {
  const ScratchFolder root;
  root.write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable:   100 kB\n");
  EXPECT_EQ(free_memory(root.path()), 102400);
  root.write("proc/self/cgroup", "4:memory:/old\n0::/outer/inner\n");
  root.write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
  root.write("sys/fs/cgroup/outer/memory.max", "50000\n");
  root.write("sys/fs/cgroup/outer/memory.current", "30000\n");
  root.write("sys/fs/cgroup/outer/memory.stat", "anon 25000\ninactive_file 4000\nactive_file 1000\n");
  EXPECT_EQ(free_memory(root.path()), 25000);
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");  // a container sees its group as the root
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "2000\n");
  EXPECT_EQ(free_memory(root.path()), 7000);
}

}  // namespace
}  // namespace lamina
