#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <set>

#include "base/environment.h"
#include "base/file.h"
#include "engine/load.h"
#include "engine/loading/identity.h"
#include "support/errors.h"
#include "support/jobs.h"
#include "support/scratch_folder.h"

namespace lamina {
namespace {

using testing::HasSubstr;

TEST(Identity, CoversTheFieldsOfOpsAndNotTheLabelsOfAModel) {
  const auto identity = [](Op operation, const std::string& key = "") {
    Blueprint blueprint;
    blueprint.model.graph.nodes.push_back({.op = std::move(operation)});
    blueprint.sources.emplace_back();
    if (!key.empty()) blueprint.sources.back().metadata.set(key, std::string("x"));
    return identify(blueprint);
  };
  const auto constant = [](float value) { return op::Constant{std::make_shared<std::vector<float>>(1, value)}; };
  const std::vector<Op> ops = {constant(1),
                               constant(2),
                               op::Normalize{8, 1},
                               op::Normalize{8, 2},
                               op::Normalize{8, 2, true},
                               op::Attend{1},
                               op::Attend{1, 30},
                               op::Linear{{.name = "a"}},
                               op::Linear{{.name = "b"}},
                               op::Recur{scan::Convolution{8, 2}},
                               op::Recur{scan::Convolution{8, 3}},
                               op::Recur{scan::Selective{8, 2}}};
  std::set<std::string> seen;
  for (const Op& operation : ops) EXPECT_TRUE(seen.insert(identity(operation)).second) << seen.size();
  for (const char* label : {"general.name", "general.sampling.temp", "tokenizer.chat_template.tool_use"}) {
    EXPECT_EQ(identity(constant(1), label), identity(constant(1)));
  }
  EXPECT_NE(identity(constant(1), "general.architecture"), identity(constant(1)));
}

class Loading : public testing::Test {
 protected:
  void SetUp() override {
    const std::optional<std::string> folder = environment("LAMINA_TEST_MODELS");
    if (!folder) GTEST_SKIP() << "LAMINA_TEST_MODELS names no folder of small models; `make test` makes one";
    path_ = std::filesystem::path(*folder) / "full.gguf";
  }

  std::filesystem::path path_;
};

TEST_F(Loading, FitsTheContextToThePool) {
  const Blueprint roomy = make_blueprint({.path = path_});
  EXPECT_EQ(roomy.model.context, roomy.model.trained_context);
  EXPECT_GE(roomy.pool_bytes, roomy.sequence_bytes);
  const size_t page = lasting_page_bytes(roomy.plan);
  EXPECT_EQ(make_blueprint({.path = path_, .cache_bytes = 3 * page}).model.context, 64);
  EXPECT_LE(make_blueprint({.path = path_, .context = 64}).pool_bytes, 3 * page + (size_t{1} << 30));
  EXPECT_THAT(error_of([&] { make_blueprint({.path = path_, .cache_bytes = 1}); }), HasSubstr("--cache-mem"));
  EXPECT_THAT(error_of([&] { make_blueprint({.path = path_, .context = SIZE_MAX}); }), HasSubstr("limit"));
}

TEST_F(Loading, LeavesWeightsInTheFileOnlyIfTheyDoNotFit) {
  const size_t all = make_blueprint({.path = path_}).host().weight_bytes;
  EXPECT_EQ(make_blueprint({.path = path_, .free_bytes = 2 * all}).host().most_weight_bytes, SIZE_MAX);
  const Blueprint crowded = make_blueprint({.path = path_, .cache_bytes = size_t{1} << 40, .free_bytes = all});
  EXPECT_LT(crowded.host().weight_bytes, all);
  EXPECT_GE(crowded.host().weight_bytes, crowded.host().room / 2);  // however large the pool may grow
  EXPECT_LE(load(crowded).backend->weight_bytes(), crowded.host().most_weight_bytes);
}

TEST_F(Loading, IdentityFollowsWhatChangesTheNumbersAndNothingElse) {
  const ScratchFolder scratch;
  const auto identity = [&](ModelOptions options) {
    options.cache_folder = scratch.path();
    return identify(make_blueprint(options));
  };
  const std::string plain = identity({.path = path_});
  std::string bytes = read_bytes(path_);
  EXPECT_EQ(identity({.path = scratch.write("copy.gguf", bytes), .context = 64, .step_tokens = 7}), plain);
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_NE(identity({.path = scratch.write("copy.gguf", bytes)}), plain);
  EXPECT_NE(identity({.path = path_, .value_type = StorageType::bf16}), plain);
  EXPECT_NE(identity({.path = path_, .quantize = StorageType::q8_0}), plain);
}

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * 4096;
}

TEST_F(Loading, ManyLongPromptsStayWithinTheAnnouncedMemory) {
  if (std::getenv("LAMINA_SANITIZED") != nullptr) GTEST_SKIP() << "the sanitizer holds memory of its own";
  const size_t before = resident_bytes();
  Engine engine(load(make_blueprint({.path = path_, .context = 256, .cache_bytes = 4 << 20, .threads = 1})));
  std::mt19937 random;
  size_t peak = 0;
  for (int count = 0; count < 200; ++count) {
    await(engine, GenerateJob{.prompt = random_tokens(random, 250, engine.info().vocabulary_size), .max_tokens = 1});
    peak = std::max(peak, resident_bytes());
  }
  EXPECT_GT(engine.statistics().used_bytes, 3 << 20);
  constexpr size_t kProgram = 4 << 20;  // code that is paged in, and the thread's stack and heap
  EXPECT_LE(peak, before + engine.info().total_bytes() + kProgram);
}

}  // namespace
}  // namespace lamina
