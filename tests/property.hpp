#pragma once

#include <gtest/gtest.h>

// This one needs GoogleTest first.
#include <rapidcheck/gtest.h>
