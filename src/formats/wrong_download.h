#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace lamina {

// The first bytes of a file: enough to tell what it is.
std::string opening_of(const File& file);

// Fails, with advice, on what people often get in place of a model's file: a web page, a Git LFS pointer, nothing.
void refuse_wrong_download(std::string_view opening);

}  // namespace lamina
