#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "device/discovery/device_name.hpp"
#include "expect_error.hpp"
#include "placement/device_map.hpp"
#include "placement/device_mask.hpp"
#include "placement/topology.hpp"
#include "property.hpp"
#include "scoped_setting.hpp"
#include "scratch_folder.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

using Sizes = std::vector<std::size_t>;

const Cpus kLeft{0, 1, 2, 3};
const Cpus kRight{4, 5, 6, 7};

TEST(Rule, RanksGoNearTheirDevices) {
  const std::vector<Cpus> devices{kLeft, kLeft, kRight, kRight};
  using Ranks = std::vector<Cpus>;
  EXPECT_EQ(balance(Ranks{{0}, {4}, {1}, {5}}, devices), (Sizes{0, 2, 1, 3}));
  EXPECT_EQ(balance(Ranks{{6}, {7}}, devices), (Sizes{2, 3}));
  // An idle device is worse than a far one.
  EXPECT_EQ(balance(Ranks{{0}, {1}, {2}, {3}}, devices), (Sizes{0, 1, 2, 3}));
  EXPECT_EQ(balance(Ranks(6), devices), (Sizes{0, 1, 2, 3, 0, 1}));
}

TEST(Rule, OnlyRanksThatSeeTheSameDevicesShareThem) {
  const std::vector<Binding> ranks{{{}, "0,1"}, {{}, "2,3"}, {{}, "0,1"}, {{}, "0,1"}, {{}, "2,3"}};
  const std::vector<Cpus> two(2);
  const std::vector<Assignment> expected{{0, 2}, {0, 1}, {1, 1}, {0, 2}, {1, 1}};
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    EXPECT_EQ(assign_device(rank, ranks, two), expected[rank]) << rank;
}

/// Ranks are dealt to uneven machines in any order, and each works out its own device alone.
RC_GTEST_PROP(Rule, EveryMachineOfAClusterIsLoadedEvenly, ()) {
  std::vector<std::vector<Binding>> machines(*rc::gen::inRange(1, 5));
  const auto anywhere = rc::gen::element(kLeft, kRight, Cpus{}, Cpus{1}, Cpus{6});
  for (int rank = *rc::gen::inRange(1, 40); rank > 0; --rank)
    machines[*rc::gen::inRange<std::size_t>(0, machines.size())].push_back({*anywhere});
  for (const std::vector<Binding>& ranks : machines) {
    const auto devices = *rc::gen::container<std::vector<Cpus>>(*rc::gen::inRange(1, 9), anywhere);
    Sizes loads(devices.size());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      ++loads.at(assign_device(rank, ranks, devices).device);
    RC_ASSERT(std::ranges::max(loads) - std::ranges::min(loads) <= 1U);
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const Assignment own = assign_device(rank, ranks, devices);
      RC_ASSERT(own.sharers == loads[own.device]);
    }
  }
}

/// Each rank sees any of four GPUs, in any order.
RC_GTEST_PROP(Rule, SharersAreTheRanksThatEndOnOnePhysicalDevice, ()) {
  const auto some_gpus = rc::gen::element(Sizes{0}, Sizes{1}, Sizes{0, 1}, Sizes{1, 0}, Sizes{2, 3},
                                          Sizes{3, 1, 2}, Sizes{0, 1, 2, 3});
  const auto lists = *rc::gen::container<std::vector<Sizes>>(*rc::gen::inRange(1, 10), some_gpus);
  std::vector<Binding> ranks;
  for (const Sizes& list : lists) {
    const std::string text = fmt::to_string(fmt::join(list, ","));
    ranks.push_back({{}, device_mask_in({{"CUDA_VISIBLE_DEVICES", text}})});
  }
  Sizes gpus;
  Sizes sharers;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Assignment own = assign_device(rank, ranks, std::vector<Cpus>(lists[rank].size()));
    gpus.push_back(lists[rank][own.device]);
    sharers.push_back(own.sharers);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    RC_ASSERT(sharers[rank] == static_cast<std::size_t>(std::ranges::count(gpus, gpus[rank])));
}

RC_GTEST_PROP(Rule, RanksDivideTheCoresThatTheyShare, ()) {
  Cpus cpus(*rc::gen::inRange(1, 65));
  std::iota(cpus.begin(), cpus.end(), 0);
  std::vector<Binding> ranks(*rc::gen::inRange(1, 20), {cpus});
  ranks.push_back({{100, 101}});
  std::size_t total = 0;
  for (std::size_t rank = 0; rank + 1 < ranks.size(); ++rank) total += cores_of(rank, ranks);
  RC_ASSERT(total == std::max(cpus.size(), ranks.size() - 1));
  RC_ASSERT(cores_of(ranks.size() - 1, ranks) == 2U);
}

TEST(Rule, AnIntegratedGpuIsNotMixedWithDiscreteOnes) {
  const auto gpu = [](const char* uuid, bool integrated) {
    DeviceInfo info;
    std::tie(info.kind, info.uuid, info.integrated) = std::tuple(DeviceKind::gpu, uuid, integrated);
    return info;
  };
  const std::vector devices{gpu("a", false), gpu("b", false), gpu("a", false), gpu("c", true),
                            DeviceInfo{}};
  EXPECT_EQ(detail::devices_like(devices[0], devices), (Sizes{0, 1}));
  EXPECT_EQ(detail::devices_like(devices[3], devices), (Sizes{3}));
}

TEST(DeviceMap, RanksGoByColonAndThreadsByComma) {
  const DeviceMap map("0,1: 2 ,3:");
  EXPECT_EQ(map.devices_of({0, 5, 0, 5}), (Sizes{0, 1}));
  EXPECT_EQ(map.devices_of({1, 5, 1, 5}), (Sizes{2, 3}));
  EXPECT_EQ(map.devices_of({2, 5, 2, 5}), Sizes{});
  EXPECT_EQ(map.devices_of({4, 5, 4, 5}), (Sizes{2, 3}));
  EXPECT_EQ(map.sharers({4, 5, 4, 5}, 2), 2U);
  // On a second machine a short map starts anew, and a full one goes on.
  EXPECT_EQ(DeviceMap("0:1").devices_of({3, 6, 0, 3}), Sizes{0});
  EXPECT_EQ(DeviceMap("0:1:2:3").devices_of({2, 4, 0, 2}), Sizes{2});
}

TEST(DeviceMap, ANumberMeansWhatEachRanksMaskMakesIt) {
  const auto sharers = [](const char* map, const char* own, const char* other) {
    Rank rank{0, 2, 0, 2};
    for (const char* list : {own, other})
      rank.bindings.push_back({{}, device_mask_in({{"CUDA_VISIBLE_DEVICES", list}})});
    return DeviceMap(map).sharers(rank, 0);
  };
  EXPECT_EQ(sharers("0", "0", "1"), 1U);
  EXPECT_EQ(sharers("0", "1", "1"), 2U);
  EXPECT_EQ(sharers("0:1", "0,1", "1,0"), 2U);
}

TEST(DeviceMap, ABadOneNamesItsEntry) {
  EXPECT_TRUE(throws<InvalidArgument>([] { return DeviceMap("0:1,x:2"); }, {"'1,x' for rank 1"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return DeviceMap("0:-1"); }, {"'-1' for rank 1"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [] {
        return DeviceMap("0:1,4").require_devices({1, 2, 1, 2}, 4);
      },
      {"no device 4"}));
}

TEST(Topology, ADeviceIsNearTheCpusOfItsPackage) {
  const ScratchFolder folder;
  const auto package = [](int index, const char* bus) {
    return fmt::format(
        R"(<object type="Package" os_index="{0}" {1}><object type="NUMANode" os_index="{0}" {1}/>
           <object type="PU" os_index="{0}" {1}/><object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[{2}-{2}]">
           <object type="PCIDev" pci_busid="0000:{2}:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1"/>
           </object></object>)",
        index,
        fmt::format(
            R"(cpuset="0x{0}" complete_cpuset="0x{0}" nodeset="0x{0}" complete_nodeset="0x{0}")",
            index + 1),
        bus);
  };
  folder.write("machine.xml", fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0"><object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" allowed_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_nodeset="0x3">{}{}</object></topology>)",
                                          package(0, "3b"), package(1, "af")));
  const ScopedSetting machine("HWLOC_XMLFILE", (folder.path / "machine.xml").c_str());
  const auto near = cpus_near(std::vector<std::string>{"0000:af:00.0", "0000:3b:00.0", ""});
  EXPECT_EQ(near, (std::vector<Cpus>{{1}, {0}, {}}));
}

}  // namespace
}  // namespace stoker::placement
