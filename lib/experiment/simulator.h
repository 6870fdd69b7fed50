// The simulator, as a sweep runs it.
#pragma once

#include "experiment/model.h"

namespace ronic::experiment {

Model simulator();

}  // namespace ronic::experiment
