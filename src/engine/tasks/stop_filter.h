#pragma once

#include "text/tokenizer/stop_filter.h"
