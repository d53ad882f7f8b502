#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/print.h"
#include "text/jinja/unicode.h"

namespace lamina::jinja {
namespace {

Value range(const Call& call) {
  constexpr int kLongest = 100'000;  // as in Jinja2's sandbox
  const bool has_start = call.find(1) != nullptr;
  const __int128 start = has_start ? call[0].integer() : 0;
  const __int128 stop = call[has_start ? 1 : 0].integer();
  const __int128 step = call.get(2, 1).integer();
  if (step == 0) fail("a range's step cannot be zero");
  const __int128 count = std::max<__int128>((stop - start + step + (step < 0 ? 1 : -1)) / step, 0);
  if (count > kLongest) fail("a range passes the limit of {} items", kLongest);
  List items = reserve_list(static_cast<size_t>(count), call.budget);
  for (int i = 0; i < count; ++i) items.emplace_back(static_cast<int64_t>(start + i * step));
  return items;
}

Value raise_exception(const Call& call) {
  constexpr size_t kLongest = 500;
  const Text text = to_text(call[0], call.budget);
  std::string message(text.view().substr(0, skip_characters(text.view(), kLongest)));
  std::ranges::replace_if(message, [](unsigned char byte) { return byte < ' '; }, ' ');
  fail("the input is refused: {}", message);
}

Value strftime_now(const Call& call) {
  std::array<char, 1024> text{};
  call.budget.scan(text.size() + call[0].text().size());
  // The space tells an empty result from one that is too long.
  const std::string pattern = " " + std::string(call[0].text().view());
  const std::tm now = fmt::localtime(std::time(nullptr));
  const size_t size = std::strftime(text.data(), text.size(), pattern.c_str(), &now);
  if (size == 0) fail("a date passes the limit of {} bytes", text.size());
  const std::vector<Span> spans = call[0].text().spans();
  TextBuilder out(call.budget);
  out.append({text.data() + 1, size - 1}, spans.empty() ? kNoOrigin : spans.front().origin);
  return out.finish();
}

constexpr auto kFunctions = std::to_array<Builtin>({
    {"dict", {Builtin::kAny}, [](const Call& call) -> Value { return make_dict(call.arguments, call.budget); }},
    {"raise_exception", {"message"}, raise_exception},
    {"range", {"start", "stop", "step"}, range},
    {"strftime_now", {"format"}, strftime_now},
});

}  // namespace

std::span<const Builtin> functions() { return kFunctions; }

Dict make_dict(const Arguments& arguments, Budget& budget) {
  if (arguments.positional.size() > 1) fail("expected one dict or list of pairs before the keywords");
  Dict dict;
  for (const Value& source : arguments.positional) {
    const Value pairs = source.is_dict() ? item_pairs(source.dict(), budget) : source;
    for (const Value& pair : pairs.list()) {
      if (pair.list().size() != 2) pair.fail_expecting("a pair");
      store(dict, pair.list()[0], pair.list()[1], budget);
    }
  }
  for (const auto& [key, value] : arguments.keywords.entries()) store(dict, key, value, budget);
  return dict;
}

}  // namespace lamina::jinja
