#pragma once

#define STOKER_API __attribute__((visibility("default")))
