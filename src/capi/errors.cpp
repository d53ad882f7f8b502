#include "capi/errors.h"

#include "base/fault.h"
#include "engine/retrieval/too_long.h"
#include "formats/hub/progress.h"
#include "requests/request_error.h"

namespace lamina::capi {
namespace {

// It takes no memory to report.
constexpr lamina_error kNoMemory{LAMINA_ERROR_NO_MEMORY,
                                 "out of memory; try a smaller --ctx-size or --cache-mem, or a smaller model"};

struct OwnedError : lamina_error {
  OwnedError(lamina_error_kind kind, std::string line) : lamina_error{kind, nullptr}, line(std::move(line)) {
    message = this->line.c_str();
  }

  const std::string line;
};

lamina_error_kind kind_of(const JobFailure& failure) {
  if (failure.blame == JobFailure::Blame::job) return LAMINA_ERROR_INVALID;
  return failure.blame == JobFailure::Blame::memory ? LAMINA_ERROR_NO_MEMORY : LAMINA_ERROR_FAILED;
}

lamina_error* new_error(const std::exception_ptr& exception) try {
  std::rethrow_exception(exception);
} catch (const hub::Cancelled& error) {
  return new OwnedError(LAMINA_ERROR_CANCELLED, error.what());
} catch (const JobFailure& error) {
  return new OwnedError(kind_of(error), error.what());
} catch (const RequestError& error) {
  return new OwnedError(error.overflow ? LAMINA_ERROR_TOO_LONG : LAMINA_ERROR_INVALID, error.what());
} catch (const TextTooLong& error) {
  return new OwnedError(LAMINA_ERROR_TOO_LONG, error.what());
} catch (const Error& error) {
  return new OwnedError(LAMINA_ERROR_INVALID, error.what());
} catch (const std::runtime_error& error) {
  return new OwnedError(LAMINA_ERROR_FAILED, error.what());
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  return new OwnedError(LAMINA_ERROR_FAILED, describe_own_fault(error));
} catch (...) {
  return new OwnedError(LAMINA_ERROR_FAILED, "a callback threw an exception");
}

}  // namespace

lamina_error* error_for(const std::exception_ptr& exception) noexcept try {
  return new_error(exception);
} catch (const std::bad_alloc&) {
  return const_cast<lamina_error*>(&kNoMemory);
}

}  // namespace lamina::capi

LAMINA_API void lamina_error_free(lamina_error* error) {
  if (error != &lamina::capi::kNoMemory) delete static_cast<lamina::capi::OwnedError*>(error);
}
