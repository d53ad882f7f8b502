#pragma once

#include "layers/model.h"

namespace lamina {

// Puts pooling and the file's dense layers or classifier after the last hidden states of a model that has been traced.
// With mean pooling every row holds the result; with the others, the row that Pooling names.
void read_out(Model& m, Readout readout);

}  // namespace lamina
