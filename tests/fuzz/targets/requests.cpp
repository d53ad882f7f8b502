#include <chrono>

#include "fuzz/files.h"
#include "server/http/target.h"
#include "server/router.h"

namespace lamina::fuzz {
namespace {

constexpr const char* kServedModel = R"({
  "architecture": "llama",
  "settings": {"context_length": 2048, "embedding_length": 8, "block_count": 1, "feed_forward_length": 8,
               "attention.head_count": 1, "attention.layer_norm_rms_epsilon": 0.001},
  "tensors": {
    "token_embd.weight": ["f32", [8, 265], 1], "output_norm.weight": ["f32", [8], 1],
    "blk.0.attn_norm.weight": ["f32", [8], 1], "blk.0.attn_qkv.weight": ["f32", [8, 24], 0.1],
    "blk.0.attn_output.weight": ["f32", [8, 8], 0.1], "blk.0.ffn_norm.weight": ["f32", [8], 1],
    "blk.0.ffn_up.weight": ["f32", [8, 16], 0.1], "blk.0.ffn_down.weight": ["f32", [8, 8], 0.1],
    "cls.output.weight": ["f32", [8, 1], 0.1]}})";

constexpr const char* kServedTemplate =
    "{{ tools|tojson if tools }}{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}"
    "{% for call in m.tool_calls %}<tool_call>\n{{ call.function|tojson }}\n</tool_call>{% endfor %}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

server::Settings settings_in(const ScratchFolder& folder) {
  Metadata metadata = byte_vocabulary(
      {"<|im_start|>", "<|im_end|>", "<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|file_sep|>"},
      {"yes", "no"});
  metadata.set("tokenizer.chat_template", std::string(kServedTemplate));
  server::Settings settings{.name = "small"};
  settings.model.options = {.path = folder.write("small.gguf", gguf_of(Json::parse(kServedModel), metadata)),
                            .cache_bytes = 16 << 20,
                            .threads = 1};
  settings.model.defaults_for = [](const Blueprint&) { return Defaults{.job = {.max_tokens = 8}, .keeps_seed = true}; };
  return settings;
}

// A client without a socket. It leaves when its patience ends.
class Client final : public server::Exchange {
 public:
  Client(server::Request request, std::chrono::milliseconds patience)
      : request_(std::move(request)), leaves_(Clock::now() + patience) {}

  const server::Request& request() const override { return request_; }
  void read_body(const std::function<void(size_t)>& make_room) override { make_room(request_.body.size()); }
  void set_header(std::string_view, std::string_view value) override {
    require(value.find_first_of("\r\n") == std::string_view::npos, "a header is one line");
  }
  void respond(server::Status given, std::string_view content_type, std::string_view body) override {
    start_stream(content_type);
    status = given;
    answer = body;
  }
  void start_stream(std::string_view content_type) override {
    starts += 1;
    is_json = content_type.starts_with("application/json");
  }
  void send(std::string_view part) override {
    require_client();
    answer += part;
  }
  bool has_started() const override { return starts > 0; }
  void require_client() const override {
    if (Clock::now() > leaves_) throw server::Disconnected();
  }

  server::Status status = server::Status::ok;
  std::string answer;
  bool is_json = false;
  int starts = 0;

 private:
  using Clock = std::chrono::steady_clock;

  server::Request request_;
  Clock::time_point leaves_;
};

server::Request request_of(const Input& input) {
  server::Request request;
  described([&] {
    request.method = input.json.value("method", "POST");
    server::parse_target(input.json.at("path").get<std::string>(), request);
    input.json.value("headers", Json::object()).get_to(request.headers);
    request.body = input.json.contains("body") ? input.json["body"].dump() : input.text;
  });
  return request;
}

// False if the client has left.
bool serve(Client& client) try {
  static const ScratchFolder folder;
  static server::Service service{.catalog = server::Catalog(settings_in(folder)), .most_requests = 8};
  server::Router(service, /*serves_page=*/true).handle(client);
  return true;
} catch (const server::Disconnected&) {
  return false;
}

// Tells a long answer from an engine that is stuck.
void require_next_answer() {
  const Json request{{"path", "/completion"}, {"body", {{"prompt", "a"}, {"n_predict", 1}}}};
  Client next(request_of({request, ""}), std::chrono::seconds(20));
  require(serve(next) && next.status == server::Status::ok, "the next client gets its answer: " + next.answer);
}

}  // namespace

// The JSON has a "path", and may have a "method", "headers" and a "body". Without that, the text is the body.
void api_request(const Input& input) {
  Client client(request_of(input), std::chrono::milliseconds(500));
  if (!serve(client)) {
    require_next_answer();
    return;
  }
  require(client.starts == 1, "a request has one response");
  // A stream has no status for it. The fuzzer learns this phrase too, and requests are echoed.
  const auto blames_us = [](const std::string& text) { return text.find("fault in Lamina") != std::string::npos; };
  const bool is_our_fault = client.status == server::Status::internal_error ||
                            client.status == server::Status::unavailable ||
                            (blames_us(client.answer) && !blames_us(input.bytes()));
  require(!is_our_fault, "the server copes: " + client.answer);
  require(!client.is_json || Json::accept(client.answer), "the answer is JSON");
  require_utf8(client.answer);
  if (client.status >= server::Status::bad_request) throw Error(client.answer);
}

}  // namespace lamina::fuzz
