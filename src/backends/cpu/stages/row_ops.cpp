#include "backends/cpu/stages/row_ops.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "backends/cpu/stages/cache.h"
#include "backends/cpu/stages/routing.h"
#include "base/arithmetic.h"

namespace lamina::cpu {
namespace {

// A node's places, small enough to copy into its op.
struct Site {
  Place out;
  Place first;
  Place second;
  size_t width;
  const RowKernels* kernels;

  size_t columns(const Cursor& cursor) const { return std::min(round_up(width, kLanes), cursor.most_columns); }
};

void turn(float* one, float* other, size_t step, const float* angles, size_t pairs) {
  for (size_t pair = 0; pair < pairs; ++pair, one += step, other += step) {
    const float x = *one;
    const float y = *other;
    *one = x * angles[pair] - y * angles[pairs + pair];
    *other = y * angles[pair] + x * angles[pairs + pair];
  }
}

void butterflies(std::span<float> row, size_t group) {
  for (size_t distance = 1; distance < group; distance *= 2) {
    for (size_t first = 0; first < row.size(); first += 2 * distance) {
      for (size_t i = first; i < first + distance; ++i) {
        const float sum = row[i] + row[i + distance];
        row[i + distance] = row[i] - row[i + distance];
        row[i] = sum;
      }
    }
  }
}

class RowOpMaker {
 public:
  RowOpMaker(NodeId id, const Compilation& compilation)
      : id_(id),
        node_(compilation.graph[id]),
        compilation_(compilation),
        site_{compilation.buffers.place(id), input(0), input(1), node_.width, &compilation.kernels.rows} {}

  RowOp operator()(const op::Add&) const { return binary(site_.kernels->add); }
  RowOp operator()(const op::Multiply&) const { return binary(site_.kernels->multiply); }

  RowOp operator()(const op::Divide&) const {
    return [site = site_](const Cursor& cursor) {
      const float* x = cursor.at(site.first);
      std::transform(x, x + site.columns(cursor), cursor.at(site.second), cursor.at(site.out), std::divides());
    };
  }

  RowOp operator()(const op::Clamp& clamp) const {
    return [site = site_, clamp](const Cursor& cursor) {
      const float* x = cursor.at(site.first);
      std::transform(x, x + site.columns(cursor), cursor.at(site.out),
                     [clamp](float value) { return std::clamp(value, clamp.low, clamp.high); });
    };
  }

  RowOp operator()(const op::Blend& blend) const {
    return [site = site_, blend](const Cursor& cursor) {
      const float factor = cursor.facts.strength(blend.adapter) * blend.scale;
      if (factor == 0) return void(std::copy_n(cursor.at(site.first), site.columns(cursor), cursor.at(site.out)));
      site.kernels->add_scaled(cursor.at(site.first), cursor.at(site.second), factor, cursor.at(site.out),
                               site.columns(cursor));
    };
  }

  RowOp operator()(const op::Activate& activate) const {
    return [site = site_, activate](const Cursor& cursor) {
      site.kernels->activate(activate.function, cursor.at(site.first), cursor.at(site.out), site.columns(cursor));
    };
  }

  RowOp operator()(const op::Lookup& lookup) const {
    return [site = site_, lookup](const Cursor& cursor) {
      lookup.table.read_floats(cursor.facts.index(lookup.by), {cursor.at(site.out), site.width});
    };
  }

  RowOp operator()(const op::Normalize& norm) const {
    return [site = site_, norm](const Cursor& cursor) {
      for (size_t first = 0; first < site.width; first += norm.group) {
        site.kernels->normalize(norm, cursor.at(site.first) + first, cursor.at(site.out) + first);
      }
    };
  }

  RowOp operator()(const op::Softmax&) const {
    return [site = site_](const Cursor& cursor) {
      softmax_row(*site.kernels, {cursor.at(site.first), site.width}, cursor.at(site.out));
    };
  }

  RowOp operator()(const op::Balance& balance) const {
    return [site = site_, balance](const Cursor& cursor) {
      balance_row(balance, cursor.at(site.first), cursor.at(site.out));
    };
  }

  RowOp operator()(const op::Choose&) const {
    return [site = site_, scores = input_width(0)](const Cursor& cursor) {
      choose_row({cursor.at(site.first), scores}, {cursor.at(site.out), site.width});
    };
  }

  RowOp operator()(const op::KeepGroups& keep) const {
    return [site = site_, keep](const Cursor& cursor) {
      keep_groups_row(keep, {cursor.at(site.first), site.width}, cursor.at(site.out));
    };
  }

  RowOp operator()(const op::Take& take) const {
    return [site = site_, take, ids = input_width(1)](const Cursor& cursor) {
      float* next = cursor.at(site.out);
      for (const float id : std::span(cursor.at(site.second), ids)) {
        next = std::copy_n(cursor.at(site.first) + static_cast<size_t>(id) * take.group, take.group, next);
      }
    };
  }

  RowOp operator()(const op::Mix& mix) const {
    return [site = site_, mix, size = input_width(0) / mix.slots](const Cursor& cursor) {
      for (size_t sum = 0; sum * size < site.width; ++sum) {
        site.kernels->mix(cursor.at(site.first), cursor.at(site.second) + sum * mix.slots, mix.slots,
                          cursor.at(site.out) + sum * size, size);
      }
    };
  }

  RowOp operator()(const op::Slice& slice) const {
    return [site = site_, slice, from = input_width(0) / slice.heads,
            to = node_.width / slice.heads](const Cursor& cursor) {
      for (size_t head = 0; head < slice.heads; ++head) {
        std::copy_n(cursor.at(site.first) + head * from + slice.first, to, cursor.at(site.out) + head * to);
      }
    };
  }

  RowOp operator()(const op::Repeat& repeat) const {
    return [site = site_, group = repeat.group, width = input_width(0)](const Cursor& cursor) {
      const float* x = cursor.at(site.first);
      float* next = cursor.at(site.out);
      const size_t times = site.width / width;
      for (size_t first = 0; first < width; first += group) {
        if (group == 1) next = std::fill_n(next, times, x[first]);
        for (size_t i = 0; group > 1 && i < times; ++i) next = std::copy_n(x + first, group, next);
      }
    };
  }

  RowOp operator()(const op::Sum& sum) const {
    return [site = site_, sum](const Cursor& cursor) {
      for (size_t i = 0; i < site.width; ++i) {
        cursor.at(site.out)[i] = site.kernels->sum(cursor.at(site.first) + i * sum.group, sum.group);
      }
    };
  }

  RowOp operator()(const op::Join& join) const {
    std::vector<std::pair<Place, size_t>> parts;
    parts.reserve(node_.inputs.size());
    for (size_t i = 0; i < node_.inputs.size(); ++i) parts.emplace_back(input(i), input_width(i) / join.heads);
    return [out = site_.out, join, parts](const Cursor& cursor) {
      float* next = cursor.at(out);
      for (size_t head = 0; head < join.heads; ++head) {
        for (const auto& [place, size] : parts) next = std::copy_n(cursor.at(place) + head * size, size, next);
      }
    };
  }

  RowOp operator()(const op::Temperature& temperature) const {
    return [out = site_.out, temperature](const Cursor& cursor) {
      const size_t periods = (cursor.facts.position + temperature.offset) / temperature.period;
      *cursor.at(out) = static_cast<float>(1 + temperature.growth * std::log1p(periods));
    };
  }

  RowOp operator()(const op::Pick&) const {
    return [site = site_](const Cursor& cursor) {
      std::copy_n(site.first.row(cursor.facts.token_row), site.width, cursor.at(site.out));
    };
  }

  // In double precision: a float angle is off by 0.004 at position 100,000.
  RowOp operator()(const op::Angles& angles) const {
    return [out = site_.out, angles](const Cursor& cursor) {
      const size_t pairs = angles.frequencies.size();
      for (size_t pair = 0; pair < pairs; ++pair) {
        const double angle = static_cast<double>(cursor.facts.position) * angles.frequencies[pair];
        cursor.at(out)[pair] = static_cast<float>(angles.magnitude * std::cos(angle));
        cursor.at(out)[pairs + pair] = static_cast<float>(angles.magnitude * std::sin(angle));
      }
    };
  }

  RowOp operator()(const op::Rotate& rotate) const {
    const size_t pairs = input_width(1) / 2;
    const bool adjacent = rotate.pairs == op::Rotate::Pairs::adjacent;
    return [site = site_, rotate, pairs, adjacent](const Cursor& cursor) {
      float* row = cursor.at(site.out);
      std::copy_n(cursor.at(site.first), site.width, row);
      for (size_t first = rotate.first; first < site.width; first += rotate.head_size) {
        turn(row + first, row + first + (adjacent ? 1 : pairs), adjacent ? 2 : 1, cursor.at(site.second), pairs);
      }
    };
  }

  RowOp operator()(const op::Hadamard& hadamard) const {
    const float scale = 1 / std::sqrt(static_cast<float>(hadamard.group));
    return [site = site_, hadamard, scale](const Cursor& cursor) {
      const float* x = cursor.at(site.first);
      std::transform(x, x + site.width, cursor.at(site.out), [&](float value) { return value * scale; });
      butterflies({cursor.at(site.out), site.width}, hadamard.group);
    };
  }

  RowOp operator()(const op::Remember& layer) const {
    return [site = site_, layer, place = compilation_.plan.rows.at(id_),
            types = compilation_.plan.types](const Cursor& cursor) {
      remember_row(layer, place, types, cursor.facts, cursor.at(site.first), cursor.at(site.second));
    };
  }

  RowOp operator()(const auto&) const { throw std::logic_error("an op that is not row-wise was scheduled as one"); }

 private:
  Place input(size_t number) const { return number < node_.inputs.size() ? compilation_.input(id_, number) : Place{}; }

  size_t input_width(size_t number) const { return compilation_.graph[node_.inputs[number]].width; }

  RowOp binary(decltype(RowKernels::add) kernel) const {
    return [site = site_, kernel](const Cursor& cursor) {
      kernel(cursor.at(site.first), cursor.at(site.second), cursor.at(site.out), site.columns(cursor));
    };
  }

  NodeId id_;
  const Node& node_;
  const Compilation& compilation_;
  Site site_;
};

}  // namespace

RowOp compile_row_op(NodeId id, const Compilation& compilation) {
  return std::visit(RowOpMaker(id, compilation), compilation.graph[id].op);
}

}  // namespace lamina::cpu
