#include "backends/cuda/weights.h"

#include <algorithm>

#include "backends/cuda/cuda.h"
#include "formats/codebook_blocks.h"

namespace lamina::cuda {
namespace {

size_t chunk_columns(StorageType type) {
  return is_quantized(type) ? kQuantizedChunkColumns : kFloatChunkBytes / traits_of(type).block_bytes;
}

size_t chunk_pitch(StorageType type) {
  return chunk_row_bytes(traits_of(type).block_values, traits_of(type).block_bytes);
}

std::span<const uint32_t> codebook_of(StorageType type) {
  switch (type) {
    case StorageType::iq1_s: return blocks::IQ1_S::kCodebook;
    case StorageType::iq1_m: return blocks::IQ1_M::kCodebook;
    case StorageType::iq2_xxs: return blocks::IQ2_XXS::kCodebook;
    case StorageType::iq2_xs: return blocks::IQ2_XS::kCodebook;
    case StorageType::iq2_s: return blocks::IQ2_S::kCodebook;
    case StorageType::iq3_xxs: return blocks::IQ3_XXS::kCodebook;
    case StorageType::iq3_s: return blocks::IQ3_S::kCodebook;
    default: return {};
  }
}

Matrices describe_matrices(const Tensor& weight, size_t count, size_t rows) {
  const size_t chunks = divide_up(weight.columns(), chunk_columns(weight.type));
  return {.type = weight.type,
          .count = static_cast<uint32_t>(count),
          .rows = static_cast<uint32_t>(rows),
          .chunks = static_cast<uint32_t>(chunks),
          .bytes_each = round_up(rows, kPanelRows) * chunks * chunk_pitch(weight.type)};
}

Matrices describe_grouped(const Graph& graph, const Node& node) {
  const op::GroupedLinear& grouped = *node.as<op::GroupedLinear>();
  return describe_matrices(grouped.weight, grouped.matrices(), node.width / graph[node.inputs[1]].width);
}

// `panel` is zero to begin with.
void arrange_panel(const Tensor& weight, std::span<const std::byte> rows, std::span<std::byte> panel) {
  const size_t pitch = chunk_pitch(weight.type);
  const size_t used = bytes_for(weight.type, chunk_columns(weight.type));
  const size_t row_bytes = weight.row_bytes();
  const size_t chunks = divide_up(row_bytes, used);
  for (size_t row = 0; row < rows.size() / row_bytes; ++row) {
    for (size_t chunk = 0; chunk < chunks; ++chunk) {
      const size_t place = is_quantized(weight.type) ? chunk * kPanelRows + row : row * chunks + chunk;
      std::copy_n(&rows[row * row_bytes + chunk * used], std::min(used, row_bytes - chunk * used),
                  &panel[place * pitch]);
    }
  }
}

// read(matrix, first row, bytes) gives whole rows as the file has them.
template <typename Read>
Matrices upload(Matrices matrices, const Tensor& weight, Read read, Residents& residents, ThreadPool& pool) {
  constexpr size_t kBytesAtOnce = size_t{16} << 20;
  std::byte* data = residents.add(matrices.count * matrices.bytes_each);
  const size_t panels = divide_up(matrices.rows, kPanelRows);
  const size_t panel_bytes = matrices.bytes_each / panels;
  std::vector<std::byte> arranged;
  std::vector<std::vector<std::byte>> rows(pool.size());
  for (size_t first = 0, count = 0; first < matrices.count * panels; first += count) {
    count = std::min(divide_up(kBytesAtOnce, panel_bytes), matrices.count * panels - first);
    arranged.assign(count * panel_bytes, std::byte{0});
    pool.for_each(count, [&](size_t index, size_t thread) {
      const size_t first_row = (first + index) % panels * kPanelRows;
      rows[thread].resize(std::min<size_t>(kPanelRows, matrices.rows - first_row) * weight.row_bytes());
      read((first + index) / panels, first_row, std::span(rows[thread]));
      arrange_panel(weight, rows[thread], std::span(arranged).subspan(index * panel_bytes, panel_bytes));
    });
    residents.queue().copy({data + first * panel_bytes, arranged.data(), arranged.size()});
  }
  matrices.data = data;
  matrices.codebook = residents.copy_of(codebook_of(matrices.type));
  return matrices;
}

}  // namespace

std::vector<Stack> stacks_of(const Graph& graph, std::span<const NodeId> linears) {
  std::map<std::pair<NodeId, StorageType>, Stack> alike;
  for (const NodeId id : linears) alike[{graph[id].inputs[0], graph[id].as<op::Linear>()->weight.type}].push_back(id);
  std::vector<Stack> stacks;
  stacks.reserve(alike.size());
  for (auto& [key, stack] : alike) stacks.push_back(std::move(stack));
  return stacks;
}

OperandForm operand_form(const Tensor& weight, size_t slots) {
  const Numbers numbers = weight.type == StorageType::f32    ? Numbers::split
                          : weight.type == StorageType::bf16 ? Numbers::bf16
                                                             : Numbers::f16;
  return {numbers, is_quantized(weight.type),
          static_cast<uint32_t>(round_up(weight.columns(), chunk_columns(weight.type))), static_cast<uint32_t>(slots)};
}

Matrices upload_stack(const Graph& graph, const Stack& stack, Residents& residents, ThreadPool& pool) {
  const Tensor& weight = graph[stack.front()].as<op::Linear>()->weight;
  const auto read = [&](size_t /*matrix*/, size_t row, std::span<std::byte> out) {
    for (const NodeId id : stack) {
      const size_t height = graph[id].width;
      const size_t bytes = std::min(out.size(), (height - std::min(row, height)) * weight.row_bytes());
      const op::Linear& linear = *graph[id].as<op::Linear>();
      if (bytes > 0) linear.weight.read(linear.first_row + row, out.first(bytes));
      out = out.subspan(bytes);
      row -= std::min(row, height);
    }
  };
  size_t rows = 0;
  for (const NodeId id : stack) rows += graph[id].width;
  return upload(describe_matrices(weight, 1, rows), weight, read, residents, pool);
}

Matrices upload_grouped(const Graph& graph, NodeId id, Residents& residents, ThreadPool& pool) {
  const op::GroupedLinear& grouped = *graph[id].as<op::GroupedLinear>();
  const auto read = [&](size_t matrix, size_t row, std::span<std::byte> out) {
    grouped.weight.read(matrix * grouped.rows + grouped.first_row + row, out);
  };
  return upload(describe_grouped(graph, graph[id]), grouped.weight, read, residents, pool);
}

}  // namespace lamina::cuda

namespace lamina {

size_t bytes_on_gpu(const Graph& graph, const Node& node) {
  if (const auto* linear = node.as<op::Linear>())
    return cuda::describe_matrices(linear->weight, 1, node.width).bytes_each;
  if (node.as<op::GroupedLinear>() == nullptr) return 0;
  const cuda::Matrices matrices = cuda::describe_grouped(graph, node);
  return matrices.count * matrices.bytes_each;
}

}  // namespace lamina
