#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "device/discovery/device_name.hpp"
#include "expect_error.hpp"
#include "placement/device_map.hpp"
#include "placement/launcher.hpp"
#include "placement/machine.hpp"
#include "property.hpp"
#include "scoped_setting.hpp"
#include "scratch_folder.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

using Sizes = std::vector<std::size_t>;

const Cpus kLeft{0, 1, 2, 3};
const Cpus kRight{4, 5, 6, 7};

auto numbers(const Rank& rank) {
  return Sizes{rank.rank, rank.size, rank.local_rank, rank.local_size};
}

TEST(Launcher, EachOnesVariablesAreRead) {
  const Environment slurm{{"SLURM_PROCID", "7"},
                          {"SLURM_STEP_NUM_TASKS", "9"},
                          {"SLURM_LOCALID", "1"},
                          {"SLURM_NODEID", "3"},
                          {"SLURM_STEP_TASKS_PER_NODE", "2(x3),3"}};
  const auto inside_slurm = [&](const char* rank, const char* size, const char* local_rank,
                                const char* local_size) {
    Environment environment = slurm;
    environment.insert({{rank, "5"}, {size, "8"}, {local_rank, "2"}, {local_size, "4"}});
    return numbers(rank_in(environment));
  };
  EXPECT_EQ(numbers(rank_in(slurm)), (Sizes{7, 9, 1, 3}));
  const Sizes inner{5, 8, 2, 4};
  EXPECT_EQ(inside_slurm("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"), inner);
  EXPECT_EQ(inside_slurm("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"), inner);
  EXPECT_EQ(inside_slurm("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                         "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
            inner);
  const Environment batch_script{
      {"SLURM_PROCID", "0"}, {"SLURM_LOCALID", "0"}, {"SLURM_NTASKS", "8"}};
  EXPECT_EQ(numbers(rank_in(batch_script)), (Sizes{0, 1, 0, 1}));
  EXPECT_EQ(rank_in({{"RANK", "captain"}}).launcher, "");
  EXPECT_TRUE(throws<InvalidArgument>(
      [] {
        return rank_in({{"LOCAL_RANK", "-1"}});
      },
      {"LOCAL_RANK is '-1'"}));
}

TEST(Launcher, RanksWithTheirOwnGpuHaveTheirOwnMask) {
  const auto mask = [](const char* task, const char* bind) {
    return device_mask_in(
        {{"CUDA_VISIBLE_DEVICES", "0"}, {"SLURM_LOCALID", task}, {"SLURM_TRES_BIND", bind}});
  };
  EXPECT_EQ(mask("0", ""), mask("1", ""));
  EXPECT_NE(mask("0", "gres/gpu:per_task:1"), mask("1", "gres/gpu:per_task:1"));
  EXPECT_NE(device_mask_in({{"ZE_AFFINITY_MASK", "0"}}),
            device_mask_in({{"ZE_AFFINITY_MASK", "1"}}));
}

TEST(Rule, RanksGoNearTheirDevices) {
  const std::vector<Cpus> devices{kLeft, kLeft, kRight, kRight};
  using Ranks = std::vector<Cpus>;
  EXPECT_EQ(spread(Ranks{{0}, {4}, {1}, {5}}, devices), (Sizes{0, 2, 1, 3}));
  EXPECT_EQ(spread(Ranks{{6}, {7}}, devices), (Sizes{2, 3}));
  // An idle device is worse than a far one.
  EXPECT_EQ(spread(Ranks{{0}, {1}, {2}, {3}}, devices), (Sizes{0, 1, 2, 3}));
  EXPECT_EQ(spread(Ranks(6), devices), (Sizes{0, 1, 2, 3, 0, 1}));
}

TEST(Rule, OnlyRanksThatSeeTheSameDevicesShareThem) {
  const std::vector<Binding> ranks{{{}, "0,1"}, {{}, "2,3"}, {{}, "0,1"}, {{}, "0,1"}, {{}, "2,3"}};
  const std::vector<Cpus> two(2);
  const std::vector<Seat> seats{{0, 2}, {0, 1}, {1, 1}, {0, 2}, {1, 1}};
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    EXPECT_EQ(seat_of(rank, ranks, two), seats[rank]) << rank;
}

/// Ranks are dealt to uneven machines in any order, and each works out its own seat alone.
RC_GTEST_PROP(Rule, EveryMachineOfAClusterIsLoadedEvenly, ()) {
  std::vector<std::vector<Binding>> machines(*rc::gen::inRange(1, 5));
  const auto anywhere = rc::gen::element(kLeft, kRight, Cpus{}, Cpus{1}, Cpus{6});
  for (int rank = *rc::gen::inRange(1, 40); rank > 0; --rank)
    machines[*rc::gen::inRange<std::size_t>(0, machines.size())].push_back({*anywhere});
  for (const std::vector<Binding>& ranks : machines) {
    const auto devices = *rc::gen::container<std::vector<Cpus>>(*rc::gen::inRange(1, 9), anywhere);
    Sizes loads(devices.size());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      ++loads.at(seat_of(rank, ranks, devices).device);
    RC_ASSERT(std::ranges::max(loads) - std::ranges::min(loads) <= 1U);
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const Seat seat = seat_of(rank, ranks, devices);
      RC_ASSERT(seat.sharers == loads[seat.device]);
    }
  }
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

TEST(DeviceMap, ABadOneNamesItsEntry) {
  EXPECT_TRUE(throws<InvalidArgument>([] { return DeviceMap("0:1,x:2"); }, {"'1,x' for rank 1"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return DeviceMap("0:-1"); }, {"'-1' for rank 1"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [] {
        return DeviceMap("0:1,4").require_devices({1, 2, 1, 2}, 4);
      },
      {"no device 4"}));
}

TEST(Siblings, BindingsComeFromTheLaunchersOtherDescendants) {
  const ScratchFolder proc;
  const auto process = [&](const char* id, int parent, const char* cpus, std::string variables) {
    std::ranges::replace(variables, ' ', '\0');
    proc.write(fmt::format("{}/status", id),
               fmt::format("PPid:\t{}\nCpus_allowed_list:\t{}\n", parent, cpus));
    proc.write(fmt::format("{}/environ", id), variables);
  };
  process("10", 1, "0-7", "");
  process("self", 10, "0", "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=0");
  process("12", 10, "0-7", "LOCAL_RANK=1");
  std::filesystem::create_symlink("/bin/sh", proc.path / "12/exe");
  process("13", 12, "2-3,6", "LOCAL_RANK=1 CUDA_VISIBLE_DEVICES=1");
  process("20", 1, "5", "LOCAL_RANK=2 CUDA_VISIBLE_DEVICES=7");
  const Binding own{{0}, "CUDA_VISIBLE_DEVICES=0;"};
  const std::vector<Binding> expected{
      own, {{2, 3, 6}, "CUDA_VISIBLE_DEVICES=1;"}, {{}, own.device_mask}};
  EXPECT_EQ(find_bindings({0, 3, 0, 3, "torchrun"}, own, {}, proc.path), expected);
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
