#include "quantize/quantized_file.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/log.h"
#include "base/thread_pool.h"
#include "base/topology.h"
#include "formats/roundable.h"
#include "quantize/estimate.h"
#include "quantize/rounding/rounding.h"
#include "quantize/settings.h"

namespace lamina {
namespace {

constexpr size_t kPieceValues = 64 << 10;     // as floats, they stay in a core's own cache
constexpr size_t kPieceRowUnit = 16;          // a transposed source is read a cache line at a time
constexpr size_t kPiecesBetweenReports = 64;  // for each thread

// llama.cpp takes norms, biases and the like only in f32, which a GGUF file already heeds.
StorageType target_type(const Mix& mix, const Checkpoint& model, const Tensor& tensor) {
  const bool is_half = tensor.type == StorageType::f16 || tensor.type == StorageType::bf16;
  return type_in_mix(mix, model, tensor).value_or(is_half && is_imported(model) ? StorageType::f32 : tensor.type);
}

// Tracing has met only the tensors that the model uses, and the others are copied too.
void require_readable(const Checkpoint& model) {
  for (const auto& entry : model.unreadable) within(model.path.string(), [&] { model.find(entry.first); });
}

void warn_of_quantized_sources(const Checkpoint& model, std::span<const Tensor> targets) {
  size_t rounded_twice = 0;
  size_t trained = 0;
  for (const Tensor& target : targets) {
    const StorageType source = model.find(target.name)->type;
    if (is_quantized(source) && is_quantized(target.type) && source != target.type) ++rounded_twice;
    if (is_trained_type(source)) ++trained;
  }
  if (rounded_twice > 0) {
    warn("{}: {} tensors are quantized already, so their errors will add up; float weights give a better file",
         model.path.string(), rounded_twice);
  }
  if (trained > 0) warn("{}: {} tensors keep the type that they were trained in", model.path.string(), trained);
}

// Sizes are ordered as their bits are, with NaN on top, and a maximum of integers vectorizes.
void require_range(std::span<const float> values, const Tensor& target) {
  if (target.type == StorageType::f32 || target.type == StorageType::bf16) return;
  constexpr float kLargestF16 = 65504;
  constexpr size_t kRun = 32;  // divides the rows of all that is rounded
  int32_t beyond = 0;
  for (; !values.empty(); values = values.subspan(kRun)) {
    for (const float value : values.first<kRun>()) {
      beyond |= std::bit_cast<int32_t>(kLargestF16) - (std::bit_cast<int32_t>(value) & 0x7FFFFFFF);
    }
  }
  if (beyond >= 0) return;
  fail("the tensor {} has values that are not finite or beyond ±{}; get the model again, or choose bf16",
       quote(target.name), kLargestF16);
}

// Cuts one tensor into pieces, none of which spans two matrices. Any thread may convert one.
class Conversion {
 public:
  struct Scratch {
    std::vector<float> values;
    std::vector<std::byte> bytes;
  };

  Conversion(const Tensor& source, const Tensor& target, const Importance& importance, rounding::Effort effort)
      : source_(source),
        target_(target),
        effort_(effort),
        piece_rows_(round_up(divide_up(kPieceValues, source.columns()), kPieceRowUnit)),
        matrix_pieces_(divide_up(source.matrix_rows(), piece_rows_)),
        weights_(source.rows() / source.matrix_rows()) {
    for (size_t matrix = 0; matrix < weights_.size(); ++matrix) {
      weights_[matrix] = column_weights(importance, source, matrix);
    }
  }

  size_t pieces() const { return weights_.size() * matrix_pieces_; }

  // Leaves the piece in `scratch.bytes`, and gives its offset in the tensor.
  uint64_t convert(size_t piece, Scratch& scratch) const {
    const size_t matrix = piece / matrix_pieces_;
    const size_t skipped = piece % matrix_pieces_ * piece_rows_;
    const size_t rows = std::min(piece_rows_, source_.matrix_rows() - skipped);
    const size_t first_row = matrix * source_.matrix_rows() + skipped;
    scratch.bytes.resize(rows * target_.row_bytes());
    if (source_.type == target_.type) {
      source_.read(first_row, scratch.bytes);
    } else {
      scratch.values.resize(rows * source_.columns());
      source_.read_floats(first_row, scratch.values);
      require_range(scratch.values, target_);
      rounding::round_rows(target_.type, scratch.values, source_.columns(), weights_[matrix], effort_, scratch.bytes);
    }
    return first_row * target_.row_bytes();
  }

 private:
  const Tensor& source_;
  const Tensor& target_;
  rounding::Effort effort_;
  size_t piece_rows_;
  size_t matrix_pieces_;
  std::vector<std::vector<float>> weights_;  // by matrix
};

}  // namespace

QuantizedFile::QuantizedFile(const Checkpoint& model, const Mix& mix, const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) {
    fail("{}: it exists already, and is never overwritten; remove it, or choose another name", path.string());
  }
  const TracedModel traced = trace(model);
  require_readable(model);
  estimate_ = estimate_importance(traced.graph);
  for (const auto& [name, tensor] : model.tensors) {
    sources_.push_back(tensor);
    const Tensor& target = targets_.emplace_back(Tensor{name, tensor.shape, target_type(mix, model, tensor)});
    bytes_ += round_up(target.bytes(), gguf::kUsualAlignment);
  }
  warn_of_quantized_sources(model, targets_);
  header_ =
      within(model.path.string(), [&] { return gguf::make_header(settings_to_write(model, traced, mix), targets_); });
  bytes_ += header_.size();
  file_.emplace(path, bytes_);
}

uint64_t QuantizedFile::values() const {
  uint64_t count = 0;
  for (const Tensor& tensor : targets_) count += tensor.rows() * tensor.columns();
  return count;
}

void QuantizedFile::write(const Importance& importance, size_t threads, const WorkProgress& progress) {
  ThreadPool pool(threads > 0 ? threads : Topology().cores());
  std::vector<Conversion::Scratch> scratches(pool.size());
  const size_t batch = kPiecesBetweenReports * pool.size();
  file_->write(0, std::as_bytes(std::span(header_)));
  uint64_t start = header_.size();
  for (size_t index = 0; index < targets_.size(); ++index) {
    const Tensor& target = targets_[index];
    if (target.bytes() == 0) continue;
    const bool is_measured = importance.contains(target.name);
    const Conversion conversion(sources_[index], target, is_measured ? importance : estimate_,
                                is_measured ? rounding::Effort::high : rounding::Effort::usual);
    for (size_t done = 0; done < conversion.pieces(); done += batch) {
      const uint64_t written = start + target.bytes() / conversion.pieces() * done;
      progress(static_cast<double>(written) / static_cast<double>(bytes_),
               fmt::format("writing {} as {}", target.name, traits_of(target.type).name));
      pool.for_each(std::min(batch, conversion.pieces() - done), [&](size_t piece, size_t thread) {
        const uint64_t offset = conversion.convert(done + piece, scratches[thread]);
        file_->write(start + offset, scratches[thread].bytes);
      });
      file_->start_saving();
    }
    start += round_up(target.bytes(), gguf::kUsualAlignment);
  }
  file_->finish();
}

}  // namespace lamina
