#include <stoker/tbb.hpp>

extern "C" [[gnu::visibility("default")]] stoker::Executor* stoker_peer() {
  return new stoker::TbbExecutor;
}
