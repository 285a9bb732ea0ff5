#include "device/buffer/pool_debugging.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/process.hpp"
#include "base/text.hpp"
#include "device/device_state.hpp"

namespace stoker::detail {
namespace {

constexpr char kGuard = '\xA5';
/// A NaN in every floating-point type, and -1 in every signed integer.
constexpr char kPoison = '\xFF';

struct Guarded {
  DeviceState* device;
  std::size_t guard_bytes;
};

struct Ledger {
  std::mutex mutex;
  std::map<const memory::Block*, Guarded> blocks;
  std::string damage;
};

Ledger& ledger() {
  static auto* const ledger = new Ledger;
  return *ledger;
}

/// Reads and writes a block at once. In this mode a block has no work pending when it changes
/// hands.
class BlockAccess {
 public:
  BlockAccess(DeviceState& device, const memory::Block& block)
      : device_(device.open()), block_(block) {}

  void fill(std::size_t first, std::size_t bytes, char value) const {
    if (block_.span->slab.kind == MemoryKind::pinned) {
      std::memset(place(first).address(), value, bytes);
      return;
    }
    device_.service_queue().fill(place(first), bytes, {&value, 1}, false);
    device_.service_queue().finish();
  }

  [[nodiscard]] std::string read(std::size_t first, std::size_t bytes) const {
    if (block_.span->slab.kind == MemoryKind::pinned) return {place(first).address(), bytes};
    std::string host(bytes, '\0');
    device_.service_queue().copy(backend::Direction::to_host, place(first), {host.data(), 0}, bytes,
                                 false);
    device_.service_queue().finish();
    return host;
  }

 private:
  [[nodiscard]] backend::Place place(std::size_t first) const {
    return {block_.span->slab.base, block_.offset() + first};
  }

  OpenDevice& device_;
  const memory::Block& block_;
};

}  // namespace

const PoolDebugging kPoolDebugging = [] {
  const std::vector<std::string_view> modes = split(setting("STOKER_POOL"), ',');
  const auto has = [&](std::string_view mode) {
    return std::count(modes.begin(), modes.end(), mode) != 0;
  };
  return PoolDebugging{has("check"), has("passthrough"), has("leaks"), has("slabs")};
}();

void require_known_pool_modes() {
  for (const std::string_view mode : split(setting("STOKER_POOL"), ',')) {
    if (one_of(mode, {"", "check", "passthrough", "leaks", "slabs"})) continue;
    throw InvalidArgument(fmt::format(
        "STOKER_POOL has the unknown mode '{}'; the modes are check, passthrough, leaks and slabs",
        mode));
  }
}

void report_leaks_at_exit(memory::Pool& pool) {
  if (!kPoolDebugging.leaks) return;
  process::at_exit(process::Stage::report, [&pool] {
    const std::vector<Owner> owners = pool.owners();
    if (owners.empty()) return;
    fmt::print(stderr, "stoker: still live at exit, in {}:{}\n", pool.settings().name,
               memory::describe(owners, owners.size()));
  });
}

Memory allocate_guarded(DeviceState& device, memory::Arena& arena, memory::Request request) {
  throw_if_guards_were_damaged();
  const std::size_t bytes = request.bytes;
  const std::size_t guard = std::max(arena.pool.settings().granule, request.options.alignment);
  if (bytes < memory::Heap::kMaxBytes && guard < memory::Heap::kMaxBytes)
    request.bytes += 2 * guard;
  memory::Block* block = arena.pool.allocate(arena, request);
  try {
    const BlockAccess access(device, *block);
    access.fill(0, guard, kGuard);
    access.fill(guard, bytes, kPoison);
    access.fill(guard + bytes, guard, kGuard);
    const std::lock_guard lock(ledger().mutex);
    ledger().blocks[block] = {&device, guard};
  } catch (...) {
    memory::Pool::free(block);
    throw;
  }
  return {&device,          block, block->span->slab.base, block->offset() + guard, bytes,
          block->generation};
}

void inspect_guarded(memory::Block& block) noexcept {
  try {
    std::unique_lock lock(ledger().mutex);
    const auto [device, guard] = ledger().blocks.extract(&block).mapped();
    lock.unlock();
    memory::Pool::wait_for_uses(block);
    const BlockAccess access(*device, block);
    const std::size_t bytes = block.requested() - 2 * guard;
    const bool before = access.read(0, guard) != std::string(guard, kGuard);
    const bool after = access.read(guard + bytes, guard) != std::string(guard, kGuard);
    access.fill(0, block.requested(), kPoison);
    if (!before && !after) return;

    Owner owner = memory::Pool::owner_of(block);
    owner.bytes = bytes;
    const std::string report = fmt::format(
        "something wrote {} of a buffer in {}:{}", before ? "before the start" : "past the end",
        block.span->arena->pool.settings().name, memory::describe({owner}, 1));
    fmt::print(stderr, "stoker: {}\n", report);
    lock.lock();
    ledger().damage = report;
  } catch (const std::exception&) {
    // The device has failed, which its queues report.
  }
}

void throw_if_guards_were_damaged() {
  const std::lock_guard lock(ledger().mutex);
  if (!ledger().damage.empty()) throw Error(std::exchange(ledger().damage, {}));
}

}  // namespace stoker::detail
