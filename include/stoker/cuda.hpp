#pragma once

#include <cuda.h>

#include "stoker/cuda_handles.hpp"
