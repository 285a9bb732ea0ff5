#include "stoker/tbb.hpp"

extern "C" STOKER_API stoker::Executor* stoker_peer() { return new stoker::TbbExecutor; }
