#include "formats/huggingface/tokenizer/enclosure.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/huggingface/tokenizer/fields.h"
#include "formats/tokenizer_types.h"

namespace lamina::huggingface {
namespace {

using nlohmann::json;
using Ids = std::vector<int64_t>;

struct Template {
  Ids ids;
  Ids segments;

  bool holds_once(int64_t text) const { return std::count(ids.begin(), ids.end(), text) == 1; }
};

Template read_template(const json& step, const char* key, size_t token_count) {
  Template result;
  for (const json& item : setting(step, key)) {
    const bool is_text = item.contains("Sequence");
    const json& part = item.at(is_text ? "Sequence" : "SpecialToken");
    if (is_text) {
      result.ids.push_back(part.at("id") == "A" ? kFirstText : kSecondText);
    } else {
      for (const json& id : step.at("special_tokens").at(part.at("id").get<std::string>()).at("ids")) {
        result.ids.push_back(checked_id(id, token_count));
      }
    }
    result.segments.resize(result.ids.size(), whole_number(part.value("type_id", json(0U)), "type_id"));
  }
  return result;
}

Enclosure read_templates(const json& step, size_t token_count) {
  const Template single = read_template(step, "single", token_count);
  if (std::count_if(single.ids.begin(), single.ids.end(), [](int64_t id) { return id < 0; }) != 1 ||
      !single.holds_once(kFirstText)) {
    refuse_setting("the post_processor's template", step.at("single"));
  }
  const auto text = std::find(single.ids.begin(), single.ids.end(), kFirstText);
  Enclosure enclosure{.opening = Ids(single.ids.begin(), text), .closing = Ids(text + 1, single.ids.end()), .pair = {}};
  const Template pair = read_template(step, "pair", token_count);
  const Ids& segments = pair.segments;
  if (pair.holds_once(kFirstText) && pair.holds_once(kSecondText) && std::is_sorted(segments.begin(), segments.end()) &&
      segments.front() >= 0 && segments.back() <= 1) {
    enclosure.pair = pair.ids;
    enclosure.second_segment = std::count(segments.begin(), segments.end(), 0);
  }
  return enclosure;
}

Enclosure read_step(const json& step, size_t token_count) {
  const json& type = step.at("type");
  if (type == "TemplateProcessing") return read_templates(step, token_count);
  if (type != "BertProcessing" && type != "RobertaProcessing") refuse_setting("the post_processor", type);
  const int64_t open = checked_id(step.at("cls").at(1), token_count);
  const int64_t close = checked_id(step.at("sep").at(1), token_count);
  if (type == "BertProcessing") return {{open}, {close}, {open, kFirstText, close, kSecondText, close}, 3};
  return {{open}, {close}, {open, kFirstText, close, close, kSecondText, close}, 6};
}

}  // namespace

std::optional<Enclosure> read_post_processor(const json& processor, size_t token_count) {
  std::optional<Enclosure> whole;
  for (const json* step : steps_of(processor, "processors")) {
    if (step->at("type") == "ByteLevel") continue;  // it changes offsets alone
    Enclosure outer = read_step(*step, token_count);
    if (whole) {
      outer.opening.insert(outer.opening.end(), whole->opening.begin(), whole->opening.end());
      outer.closing.insert(outer.closing.begin(), whole->closing.begin(), whole->closing.end());
      outer.pair.clear();
    }
    whole = std::move(outer);
  }
  return whole;
}

}  // namespace lamina::huggingface
