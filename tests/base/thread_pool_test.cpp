#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

namespace lamina {
namespace {

TEST(ThreadPool, RunsEachPieceOnceEvenWithMoreThreadsThanCores) {
  for (const size_t threads : {size_t{1}, size_t{2}, size_t{9}, size_t{70}}) {
    ThreadPool pool(threads);
    for (size_t round = 0; round < 4000 / threads; ++round) {
      std::vector<int> calls(round * 5 % 97);
      pool.for_each(calls.size(), [&](size_t piece, size_t thread) { calls[piece] += thread < threads ? 1 : 100; });
      ASSERT_EQ(static_cast<size_t>(std::ranges::count(calls, 1)), calls.size());
    }
  }
}

TEST(ThreadPool, PassesOnAnExceptionAndStaysUsable) {
  ThreadPool pool(3);
  const auto fails = [](size_t piece, size_t) {
    if (piece % 7 == 6) throw std::runtime_error("a piece failed");
  };
  EXPECT_THROW(pool.for_each(50, fails), std::runtime_error);
  std::atomic<size_t> sum = 0;
  pool.for_each(50, [&](size_t piece, size_t) { sum += piece; });
  EXPECT_EQ(sum, 49U * 50 / 2);
}

}  // namespace
}  // namespace lamina
