#include "quantize/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/file.h"
#include "formats/gguf/gguf.h"
#include "formats/wrong_download.h"

namespace lamina {
namespace {

constexpr std::string_view kNotImportance = "not an importance matrix, or a damaged one; llama-imatrix writes them";

// Each matrix's sums are compared only with each other, so their counts are not needed.
Importance read_gguf_sums(const std::filesystem::path& path) {
  constexpr std::string_view kEnding = ".in_sum2";
  Importance importance;
  for (const auto& [name, tensor] : gguf::open(path).tensors) {
    if (name.ends_with(kEnding)) importance[name.substr(0, name.size() - kEnding.size())] = tensor.floats();
  }
  return importance;
}

// A count of entries; each has a name, a count of calls and a list of floats. Lengths come first, in 32 bits.
class OldImportanceReader {
 public:
  explicit OldImportanceReader(const File& file) : file_(file) {}

  Importance read() {
    Importance importance;
    for (size_t left = count(); left > 0; --left) {
      const std::vector<char> name = items<char>(count());
      count();
      importance[{name.begin(), name.end()}] = items<float>(count());
    }
    return importance;
  }

 private:
  size_t count() { return items<uint32_t>(1).front(); }

  template <typename Item>
  std::vector<Item> items(size_t length) {
    if (length == 0 || length * sizeof(Item) > file_.size() - position_) {
      fail("{}: {}", file_.path().string(), kNotImportance);
    }
    std::vector<Item> result(length);
    file_.read(position_, std::as_writable_bytes(std::span(result)));
    position_ += length * sizeof(Item);
    return result;
  }

  const File& file_;
  uint64_t position_ = 0;
};

void check_sums(const std::vector<float>& sums, const Tensor& tensor) {
  const size_t wanted = tensor.columns() * tensor.rows() / std::max<size_t>(tensor.matrix_rows(), 1);
  if (sums.size() != wanted) {
    fail("it has {} numbers for {}, which needs {}; use one that was made for this model", sums.size(),
         quote(tensor.name), wanted);
  }
  if (!std::ranges::all_of(sums, [](float sum) { return std::isfinite(sum) && sum >= 0; })) {
    fail("its numbers for {} are negative or not finite; make it again", quote(tensor.name));
  }
}

}  // namespace

Importance read_importance(const std::filesystem::path& path, const Checkpoint& model) {
  const File file(path);
  const std::string opening = opening_of(file);
  within(path.string(), [&] { refuse_wrong_download(opening); });
  Importance importance = opening.starts_with("GGUF") ? read_gguf_sums(path) : OldImportanceReader(file).read();
  within(path.string(), [&] {
    if (importance.empty()) fail("{}", kNotImportance);
    std::erase_if(importance, [&](const auto& entry) { return !model.holds(entry.first); });
    if (importance.empty()) fail("it names none of the model's tensors; use one that was made for this model");
    for (const auto& [name, sums] : importance) check_sums(sums, *model.find(name));
  });
  return importance;
}

std::vector<float> column_weights(const Importance& importance, const Tensor& tensor, size_t matrix) {
  const auto found = importance.find(tensor.name);
  const size_t columns = tensor.columns();
  if (found == importance.end()) return {};
  const auto sums = std::span(found->second).subspan(matrix * columns % found->second.size(), columns);
  const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(columns);
  if (mean == 0 || !std::isfinite(mean)) return {};
  // A column that one text left idle may matter to another.
  constexpr double kLeastWeight = 0.01;
  std::vector<float> weights(columns);
  std::ranges::transform(sums, weights.begin(),
                         [&](float sum) { return static_cast<float>(kLeastWeight + sum / mean); });
  return weights;
}

}  // namespace lamina
