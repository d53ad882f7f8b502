#include "base/file.h"
#include "base/folder.h"
#include "fuzz/files.h"
#include "support/jobs.h"

namespace lamina::fuzz {
namespace {

// Each pair of numbers is a run: so many of one token. A prompt ends after each run.
std::vector<Tokens> replies_to(const std::vector<uint8_t>& runs, EngineParts parts) {
  Scheduler scheduler(std::move(parts));
  std::vector<Tokens> replies;
  Tokens prompt;
  for (size_t i = 0; i + 1 < std::min<size_t>(runs.size(), 8); i += 2) {
    prompt.insert(prompt.end(), runs[i] + 1, runs[i + 1]);
    Transcript transcript = complete(scheduler, GenerateJob{.prompt = prompt, .max_tokens = 3});
    require(transcript.finished().error.empty(), "the job succeeds: " + transcript.finished().error);
    replies.push_back(transcript.tokens());
  }
  return replies;
}

void damage(const ScratchFolder& folder, std::array<size_t, 3> blow, std::string_view text) {
  const auto [how, which, where] = blow;
  std::vector<std::string> names = names_in(folder.path() / "cache");
  std::erase_if(
      names, [&](const std::string& name) { return !is_regular_file(symlink_status(folder.path() / "cache" / name)); });
  if (names.empty()) return;
  std::ranges::sort(names);
  const auto file = [&](size_t number) { return folder.path() / "cache" / names[number % names.size()]; };
  std::string bytes = read_bytes(file(which));
  const std::string other = read_bytes(file(where));
  const size_t place = where % (bytes.size() + 1);
  remove(file(which));
  switch (how % 7) {
    case 0: folder.write(file(which), bytes.replace(place, text.size(), text)); break;
    case 1: folder.write(file(which), bytes.insert(place, text)); break;
    case 2: folder.write(file(which), bytes.substr(0, place)); break;
    case 3: folder.write(file(which), other); break;
    case 4: folder.write(file(which) / "inner", bytes); break;
    case 5: create_symlink(file(where), file(which)); break;
    default: break;
  }
}

}  // namespace

// The JSON is [KIND OF MEMORY, THE FOLDER'S LIMIT, RUNS, BLOWS TO THE FILES]. The text is what a blow writes.
void disk_cache(const Input& input) {
  const auto is_whole = [](const Json& number) { return number.is_number_unsigned(); };
  if (!std::ranges::all_of(input.json.flatten(), is_whole)) fail("not whole numbers");
  using Script = std::tuple<size_t, uint64_t, std::vector<uint8_t>, std::vector<std::array<size_t, 3>>>;
  const auto [kind, limit, runs, blows] = described([&] { return input.json.get<Script>(); });
  const MemoryPlan plan = kinds_of_memory()[kind % kinds_of_memory().size()].plan;
  const ScratchFolder folder;
  const auto cached = [&, limit = limit] {
    EngineParts parts = fake_parts(plan);
    parts.cache_folder = folder.path() / "cache";
    parts.cache_folder_bytes = limit;
    return parts;
  };
  const std::vector<Tokens> cold = replies_to(runs, fake_parts(plan));
  const auto replies = [&, runs = runs] { return replies_to(runs, cached()); };
  require(never_refused(replies) == cold, "writing the cache changes no reply");
  for (const auto& blow : blows) damage(folder, blow, input.text);
  require(never_refused(replies) == cold, "a damaged cache changes no reply");
}

}  // namespace lamina::fuzz
