#include "cli/evaluation/row_stream.h"

#include "base/error.h"

namespace lamina::cli {

std::span<const float> RowStream::next() {
  while (offset_ == rows_.values.size()) {
    std::optional<Event> event = job_.next();
    if (!event) throw std::logic_error("a job gave fewer rows than it was asked for");
    if (auto* rows = std::get_if<event::Rows>(&*event)) {
      rows_ = std::move(*rows);
      offset_ = 0;
    } else if (const auto* end = std::get_if<event::Finished>(&*event); end != nullptr && !end->error.empty()) {
      throw Error(end->error);
    }
  }
  offset_ += rows_.width;
  return std::span(rows_.values).subspan(offset_ - rows_.width, rows_.width);
}

}  // namespace lamina::cli
