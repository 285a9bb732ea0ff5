
#include "backend/opencl/amd_topology.hpp"
#include "base/resources.hpp"
#include "device/discovery/device_name.hpp"
#include "device/launch/geometry.hpp"
#include "property.hpp"
#include "scratch_folder.hpp"

namespace stoker::detail {
namespace {

TEST(DeviceName, EachPartIsOptional) {
  const auto parts = [](const char* text) {
    const DeviceName name = parse_device_name(text).value();
    return std::tuple(name.backend, name.kind, name.index);
  };
  EXPECT_EQ(parts("auto"), std::tuple(std::nullopt, std::nullopt, std::nullopt));
  EXPECT_EQ(parts("gpu:1"), std::tuple(std::nullopt, DeviceKind::gpu, 1U));
  EXPECT_EQ(parts("cuda:2"), std::tuple(Backend::cuda, std::nullopt, 2U));
  EXPECT_EQ(parts("sycl:gpu:1"), std::tuple(Backend::sycl, DeviceKind::gpu, 1U));
  for (const char* bad :
       {"", "gpu:", "cuda:-1", "cpu:opencl", "gpu:1:2", "metal", "cuda:99999999999999999999"}) {
    EXPECT_FALSE(parse_device_name(bad)) << bad;
  }
}

TEST(DeviceName, HardwareMatchesByUuidThenPciAddress) {
  const auto gpu = [](const char* uuid, const char* pci) {
    DeviceInfo info;
    std::tie(info.kind, info.uuid, info.pci_address) = std::tuple(DeviceKind::gpu, uuid, pci);
    return info;
  };
  EXPECT_TRUE(same_hardware(gpu("a", "1"), gpu("a", "")));
  EXPECT_TRUE(same_hardware(gpu("a", "1"), gpu("", "1")));
  EXPECT_FALSE(same_hardware(gpu("a", "1"), gpu("b", "1")));
  EXPECT_FALSE(same_hardware(gpu("", ""), gpu("", "")));
}

TEST(AmdTopology, GivesTheDomainAndTheLastCacheOnlyOfAGpuThatItCanTell) {
  using backend::opencl::amd_topology;
  const ScratchFolder root;
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  EXPECT_EQ(amd_topology(0xC309, root.path).pci_address, "");
  root.write(nodes + "0/properties", "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\ndomain 0\n");
  root.write(nodes + "1/properties", "simd_count 440\nlocation_id 49929\ndomain 2\n");
  root.write(nodes + "1/caches/0/properties", "level 1\nsize 16\nsibling_map 1,0,0\n");
  EXPECT_EQ(amd_topology(0xC309, root.path).pci_address, "0002:c3:01.1");
  EXPECT_EQ(amd_topology(0xC309, root.path).cache_bytes, 0U);
  root.write(nodes + "1/caches/1/properties", "level 2\nsize 8192\nsibling_map 1,1,1\n");
  EXPECT_EQ(amd_topology(0xC309, root.path).cache_bytes, 8 * kMiB);
  EXPECT_EQ(amd_topology(0, root.path).pci_address, "");
  root.write(nodes + "2/properties", "simd_count 440\nlocation_id 49929\ndomain 3\n");
  EXPECT_EQ(amd_topology(0xC309, root.path).pci_address, "");
}

RC_GTEST_PROP(Geometry, PiecesTileTheRangeWithinEveryLimit, ()) {
  Shape items{};
  Shape group{};
  for (std::size_t d = 0, bits = 36, turn = *rc::gen::inRange(0, 3); d < 3; ++d) {
    const std::size_t used = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bits + 1));
    items.at((d + turn) % 3) = (std::size_t{1} << used) + *rc::gen::inRange<std::size_t>(0, 2);
    group.at(d) = *rc::gen::inRange<std::size_t>(d == 0 ? 1 : 4, 11);
    bits -= used;
  }
  std::size_t covered = 0;
  bool within_limits = true;
  for_each_piece(
      items, {}, group, 3, [&](const language::HiddenLaunch& piece, const Shape& groups) {
        covered += std::size_t{piece.piece_items[0]} * piece.piece_items[1] * piece.piece_items[2];
        within_limits &=
            groups[1] <= 65535 && groups[2] <= 65535 && groups[0] * group[0] < (1U << 31U);
        for (std::size_t d = 0; d < 3; ++d) {
          within_limits &=
              piece.first_group.at(d) * group.at(d) + piece.piece_items.at(d) <= items.at(d) &&
              divide_up(piece.piece_items.at(d), group.at(d)) == groups.at(d);
        }
      });
  RC_ASSERT(within_limits);
  RC_ASSERT(covered == items[0] * items[1] * items[2]);
}

TEST(Resources, TheTightestControlGroupCounts) {
  const ScratchFolder root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(free_memory(root.path), 8000 * kKiB);
  EXPECT_GE(usable_cores(root.path), usable_cores());
  root.write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "file 3000\nanon 1000\n");
  EXPECT_EQ(usable_cores(root.path), 1U);
  EXPECT_EQ(free_memory(root.path), 4000U);
}

}  // namespace
}  // namespace stoker::detail
