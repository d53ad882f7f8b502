#pragma once

#include "engine/tasks/task.h"

namespace lamina {

// The tasks of a job that has passed the checks of every GenerateJob, for a model that fills masks.
std::vector<std::unique_ptr<Task>> make_diffusion_tasks(GenerateJob job, const Admission& admission);

}  // namespace lamina
